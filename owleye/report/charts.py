"""The shapes of the page's charts. Positions are percentages of the chart, from its top left."""

from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator
from sklearn.metrics import precision_recall_curve, roc_curve

from owleye.arrays.operations import of_blocks
from owleye.data.checks import UNLABELLED
from owleye.evaluation import Metrics, measure
from owleye.report.names import score_text

BINS = 60
CURVE_POINTS = 400

Ticks = list[tuple[float, str]]


@dataclass(frozen=True)
class Bar:
    left: float
    width: float
    height: float
    flagged: bool
    count: int
    span: str


@dataclass(frozen=True)
class Distribution:
    bars: list[Bar]
    across: Ticks
    up: Ticks
    line: float | None  # None if the threshold lies outside these scores
    threshold: str


@dataclass(frozen=True)
class Quality:
    metrics: Metrics
    anomalous: int
    labelled: int
    roc: str  # the points of a polyline
    precision_recall: str


def distribution(scores: np.ndarray, threshold: float) -> Distribution | None:
    """A histogram with an edge on the threshold, so that each bar is all flagged or not at all."""
    if not len(scores):
        return None
    low, high = scores.min(), scores.max()
    step = (high - low) / BINS or max(abs(high), 1.0) / BINS
    anchor = np.clip(threshold, low - step, high)
    bins = np.ceil((scores - anchor) / step).astype(int) - 1  # a bin includes its upper edge
    margin = 0 if high > low else BINS // 2
    first, count = bins.min() - margin, np.ptp(bins) + 1 + 2 * margin
    counts = np.sum(of_blocks(lambda own: np.bincount(own - first, minlength=count), bins), axis=0)
    edges = anchor + step * (first + np.arange(count + 1))

    def across(score: float) -> float:
        return round(float(100 * (score - edges[0]) / (edges[-1] - edges[0])), 2)

    def height(nodes: int) -> float:  # logarithmic, or the few high scores could not be seen
        return round(float(100 * np.log(2 * nodes) / np.log(3 * counts.max())), 2)

    bars = [
        Bar(
            left=across(edges[at]),
            width=round(88 / count, 2),
            height=height(counts[at]),
            flagged=bool(first + at >= 0),
            count=int(counts[at]),
            span=f"{score_text(edges[at])} to {score_text(edges[at + 1])}",
        )
        for at in np.flatnonzero(counts)
    ]
    ticks = np.array(MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(edges[0], edges[-1]))
    powers = [10**power for power in range(len(str(counts.max())))]
    return Distribution(
        bars,
        [(across(tick), f"{tick + 0:g}") for tick in ticks if edges[0] <= tick <= edges[-1]],
        [(100 - height(power), f"{power:,}" if power < 10_000 else f"{power // 1000}k") for power in powers],
        across(threshold) if edges[0] <= threshold <= edges[-1] else None,
        score_text(threshold),
    )


def quality(labels: np.ndarray | None, scores: np.ndarray, judged: np.ndarray) -> Quality | None:
    """The curves over the labelled nodes among `judged`, if both classes are there."""
    if labels is None:
        return None
    judged = judged & (labels != UNLABELLED)
    labels, scores = labels[judged], scores[judged]
    if labels.all() or not labels.any():
        return None
    false_alarms, found, _ = roc_curve(labels, scores)
    precision, recall, _ = precision_recall_curve(labels, scores)
    # As steps, whose area is the average precision. A straight line would flatter tied scores.
    steps = recall.repeat(2)[1:-1], precision[:-1].repeat(2)
    return Quality(
        measure(labels, scores), int(labels.sum()), len(labels), _line(false_alarms, found), _line(*steps)
    )


def _line(x: np.ndarray, y: np.ndarray) -> str:
    """Thinned evenly along its length. Both ends of a long stretch stay."""
    length = np.r_[0, np.cumsum(np.abs(np.diff(x)) + np.abs(np.diff(y)))]
    ends = np.searchsorted(length, np.linspace(0, length[-1], CURVE_POINTS))
    kept = np.unique(np.r_[ends - 1, ends].clip(0, len(x) - 1))
    return " ".join(f"{100 * x[at]:.1f},{100 - 100 * y[at]:.1f}" for at in kept)
