"""Figures for notebooks. Each function returns a matplotlib Figure that pyplot knows nothing of.

>>> from owleye import synthetic
>>> (explanation,) = OwlEye.load().explain(synthetic.generate(200).graph, [5])
>>> attention(explanation).savefig("attention.png")
"""

from collections.abc import Iterable, Mapping
from io import BytesIO
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm, to_rgba
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from owleye.data.graph import Graph
from owleye.detector import OwlEye
from owleye.explain import Explanation
from owleye.io import as_graph
from owleye.models.config import PRESETS
from owleye.report.heat import attention_strips, similarity_shares
from owleye.report.names import shown
from owleye.statistics.alignment import Aligner, project, reference_norm

__all__ = ["alignment", "attention", "loss", "pair_distances", "similarity"]

STAGES = ("Before alignment", "After alignment")
PAIRS = {"normal-normal": (0, 0), "normal-anomalous": (0, 1), "anomalous-anomalous": (1, 1)}
SMOOTHED_FROM = 200  # steps


class NotebookFigure(Figure):
    """A plain Figure is displayed as an image only once pyplot has loaded the notebook's backend."""

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def attention(explanation: Explanation) -> Figure:
    """Figure 4 for one of the results of `OwlEye.explain`: a row for each dictionary."""
    if not isinstance(explanation, Explanation):
        raise ValueError("attention takes one explanation, as in detector.explain(graph, [node])[0]")
    lookups = attention_strips(explanation)
    heights = [len(strips) for strips in lookups.values()]
    figure = _figure(9, 0.8 + 0.45 * len(heights) + 0.22 * sum(heights))
    panels = figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    scale = PowerNorm(0.5, 0, max(strip.cells.max() for strips in lookups.values() for strip in strips) or 1)
    for axes, (title, strips) in zip(panels, lookups.items(), strict=True):
        for row, strip in enumerate(strips):
            across = np.linspace(0, 1, len(strip.cells) + 1)
            cells = axes.pcolormesh(across, [row - 0.46, row + 0.46], [strip.cells], norm=scale, cmap="Blues")
        axes.set_yticks(range(len(strips)), [f"{_text(strip.name)} ({strip.share:.0%})" for strip in strips])
        axes.set(xticks=[], ylim=(len(strips) - 0.5, -0.5))
        axes.set_title(title, loc="left", fontsize="medium")
    panels[-1].set_xlabel("patterns, in the order stored")
    figure.colorbar(
        cells, ax=panels, label="share of the reconstruction", format=PercentFormatter(1), aspect=35
    )
    figure.suptitle(f"Node {_text(explanation.node)}: rank {explanation.rank:,} of {explanation.of:,}")
    return figure


def similarity(detector: OwlEye, graphs: Iterable[Any]) -> Figure:
    """Figure 6, left: each graph's mean similarity to each dictionary, as shares that sum to 1."""
    listed = _listed(graphs)
    shares = [similarity_shares(detector.analyse(graph).similarity()) for graph in listed]
    lookups = {
        title: list(dict.fromkeys(name for graph in shares for name in graph.get(title, {})))
        for title in dict.fromkeys(title for graph in shares for title in graph)
    }
    heights = [len(names) for names in lookups.values()]
    figure = _figure(4.5 + 0.7 * len(listed), 1.2 + 0.4 * len(heights) + 0.26 * sum(heights))
    panels = figure.subplots(len(heights), squeeze=False, sharex=True, height_ratios=heights)[:, 0]
    for axes, (title, names) in zip(panels, lookups.items(), strict=True):
        table = np.array([[graph.get(title, {}).get(name, np.nan) for graph in shares] for name in names])
        axes.imshow(table, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
        for row, column in np.argwhere(~np.isnan(table)):
            share = table[row, column]
            axes.text(
                column, row, f"{share:.1%}", ha="center", va="center", color="w" if share > 0.6 else "k"
            )
        axes.set_yticks(range(len(names)), [_text(name) for name in names])
        axes.set_title(title, loc="left", fontsize="medium")
    panels[-1].set_xticks(
        range(len(listed)), [_text(graph.name) for graph in listed], rotation=30, ha="right"
    )
    figure.suptitle("Similarity to each dictionary")
    return figure


def loss(detectors: OwlEye | Mapping[str, OwlEye]) -> Figure:
    """Figure 6, right: the last training run of a detector, or of several by name."""
    named = {"": detectors} if isinstance(detectors, OwlEye) else detectors
    if not named or not all(detector.losses for detector in named.values()):
        raise ValueError("there are no training steps to plot: call fit() or finetune() first")
    figure = _figure(6.5, 3.8)
    axes, lines = figure.subplots(), []
    for at, detector in enumerate(named.values()):
        losses = np.array(detector.losses)
        steps = np.arange(1.0, len(losses) + 1)
        if len(losses) >= SMOOTHED_FROM:
            axes.plot(steps, losses, color=f"C{at}", alpha=0.25, linewidth=0.6)
            window = np.ones(len(losses) // 50)
            steps, losses = (np.convolve(each, window / len(window), "valid") for each in (steps, losses))
        lines += axes.plot(steps, losses, color=f"C{at}", marker="." if len(losses) <= 50 else "")
    if any(named):
        axes.legend(lines, [_text(name) for name in named], frameon=False)
    axes.set(xlabel="step", ylabel="loss", title="Training loss")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    _open_frame(axes)
    return figure


def alignment(
    graphs: Iterable[Any], detector: OwlEye | None = None, *, nodes: int = 500, seed: int = 0
) -> Figure:
    """Figure 1, top: t-SNE of up to `nodes` nodes of each graph, before and after Eq. 2-4.

    The graphs are aligned as a `detector` of the paper preset would, or else to one another.
    """
    from sklearn.manifold import TSNE  # slow to import

    listed, rng = _listed(graphs), np.random.default_rng(seed)
    if len(listed) < 2 or nodes < 2:
        raise ValueError("alignment compares two graphs or more, by two nodes or more of each")
    stages = _stages(listed, detector, seed)
    samples = [rng.permutation(graph.num_listed)[:nodes] for graph in listed]
    owners = np.repeat(np.arange(len(listed)), [len(sample) for sample in samples])
    figure = _figure(9, 4.8)
    for axes, title, stage in zip(figure.subplots(1, 2), STAGES, stages, strict=True):
        rows = np.vstack([values[sample] for values, sample in zip(stage, samples, strict=True)])
        if not np.ptp(rows, axis=0).any():
            raise ValueError("all these nodes have the same features, so t-SNE has nothing to lay out")
        embedding = TSNE(perplexity=min(30, len(rows) / 3), random_state=seed)
        points = embedding.fit_transform(rows / np.abs(rows).max())
        dots = [axes.scatter(*points[owners == at].T, s=9, alpha=0.6, lw=0) for at in range(len(listed))]
        axes.set(title=title, xticks=[], yticks=[])
    names = [_text(graph.name) for graph in listed]
    figure.legend(dots, names, loc="outside lower center", ncols=4, frameon=False, markerscale=2.5)
    return figure


def pair_distances(
    graphs: Iterable[Any], detector: OwlEye | None = None, *, pairs: int = 20_000, seed: int = 0
) -> Figure:
    """Figure 1, bottom: distances in sampled pairs of labelled nodes, before and after `alignment`."""
    listed, rng = _listed(graphs), np.random.default_rng(seed)
    drawn = [_draw_pairs(graph, pairs, rng) for graph in listed]
    figure = _figure(9, 0.6 + 2.5 * len(listed))
    panels = figure.subplots(len(listed), 2, squeeze=False)
    for column, title, stage in zip(panels.T, STAGES, _stages(listed, detector, seed), strict=True):
        for axes, graph, rows, kinds in zip(column, listed, stage, drawn, strict=True):
            distances = {
                kind: np.linalg.norm(rows[one] - rows[other], axis=1) for kind, (one, other) in kinds.items()
            }
            # A few far pairs would squeeze all the others into one bin.
            edges = np.linspace(0, max(np.quantile(each, 0.99) for each in distances.values()) or 1, 51)
            for kind, each in distances.items():
                shares, colour = np.histogram(each, edges)[0] / len(each), f"C{list(PAIRS).index(kind)}"
                axes.stairs(
                    shares,
                    edges,
                    fill=True,
                    facecolor=to_rgba(colour, 0.15),
                    edgecolor=colour,
                    lw=1.3,
                    label=kind,
                )
            axes.set_title(f"{_text(graph.name)}, {title.lower()}", fontsize="medium")
            axes.set(xlabel="Euclidean distance", ylabel="share of pairs")
            _open_frame(axes)
    fullest = max(panels[:, 0], key=lambda axes: len(axes.patches))
    figure.legend(*fullest.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return figure


def _stages(graphs: list[Graph], detector: OwlEye | None, seed: int) -> list[list[np.ndarray]]:
    """Each graph's features after the projection alone (Eq. 1), then after the normalisation too."""
    if detector is not None and detector.config.preset != "paper":
        raise ValueError("only the paper preset aligns features; give such a detector, or none")
    config = PRESETS["paper"] if detector is None else detector.config
    projected = [project(graph, config.projection, seed) for graph in graphs]
    if detector is None:
        reference = reference_norm(projected, config.aggregate, seed)
        aligner = Aligner(config.projection, config.normalise, config.tau, reference)
    else:
        aligner = cast(Aligner, detector.model.network.tabulator())
    return [[each.rows * np.float64(each.norm) for each in projected], [*map(aligner.align, projected)]]


def _draw_pairs(
    graph: Graph, pairs: int, rng: np.random.Generator
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    if pairs < 1:
        raise ValueError(f"pairs must be 1 or more, not {pairs}")
    listed = np.arange(graph.num_nodes) < graph.num_listed
    classes = [np.flatnonzero((graph.labels == label) & listed) for label in (0, 1)]
    if not all(map(len, classes)):
        raise ValueError(f"{graph.name}: needs both normal and anomalous labels to compare their pairs")
    drawn = {}
    for kind, (first, second) in PAIRS.items():
        one, other = rng.choice(classes[first], pairs), rng.choice(classes[second], pairs)
        if (apart := one != other).any():
            drawn[kind] = one[apart], other[apart]
    return drawn


def _listed(graphs: Graph | Iterable[Any]) -> list[Graph]:
    listed = [graphs] if isinstance(graphs, Graph) else [as_graph(graph) for graph in graphs]
    if not listed:
        raise ValueError("there are no graphs to plot")
    return listed


def _figure(width: float, height: float) -> Figure:
    return NotebookFigure(figsize=(width, height), layout="constrained")


def _open_frame(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)


def _text(name: object) -> str:
    """Matplotlib would read what lies between dollar signs as a formula."""
    return shown(name, 44).replace("$", r"\$")
