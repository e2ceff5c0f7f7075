"""Which nodes the page lists, and all that it says about each."""

from typing import Any

import numpy as np

from owleye.analysis import Analysis
from owleye.data.checks import UNLABELLED
from owleye.explain import Explanation, explain
from owleye.explain.attention import LABELS
from owleye.report.heat import attention_strips
from owleye.report.names import shown
from owleye.report.neighbourhood import neighbourhood

MAX_KNOWN = 25  # of each class
SHADES = 99


def listed(analysis: Analysis, top: int) -> np.ndarray:
    """Highest score first. Known nodes come on top of `top`, or a second round would show nothing new."""
    order = analysis.top(len(analysis.scores))
    quotas = {1: min(top, MAX_KNOWN), UNLABELLED: top, 0: min(top, MAX_KNOWN)}
    return np.concatenate([order[analysis.known[order] == label][:most] for label, most in quotas.items()])


def details(analysis: Analysis, nodes: np.ndarray, threshold: float) -> list[dict[str, Any]]:
    # Nodes of a type that is not listed are drawn too, with no score.
    scores = np.pad(
        analysis.scores, (0, analysis.graph.num_nodes - len(analysis.scores)), constant_values=-np.inf
    )
    labels = analysis.graph.labels
    places = {node: at for at, node in enumerate(nodes.tolist())}
    return [
        _explained(explanation)
        | {
            "flagged": explanation.score > threshold,
            "label": "" if labels is None or labels[node] == UNLABELLED else LABELS[labels[node]],
            "around": _around(analysis, scores, node, threshold, places),
        }
        for node, explanation in zip(places, explain(analysis, nodes, shown), strict=True)
    ]


def _explained(explanation: Explanation) -> dict[str, Any]:
    attention, maps = [], attention_strips(explanation)
    most = max(strip.cells.max() for strips in maps.values() for strip in strips) or 1.0
    for title, strips in maps.items():
        rows = [
            {
                "name": shown(strip.name),
                "patterns": strip.patterns,
                "share": round(strip.share, 4),
                "shades": np.rint(SHADES * np.sqrt(strip.cells / most)).astype(int).tolist(),
            }
            for strip in strips
        ]
        attention.append({"title": title, "rows": rows})
    shifts = sorted(explanation.shifts.items(), key=lambda pair: -abs(pair[1]))
    return {
        "name": shown(explanation.node),
        "type": None if explanation.type == "node" else shown(explanation.type),
        "rank": explanation.rank,
        "score": explanation.score,
        "scoreText": score_text(explanation.score),
        "known": explanation.known,
        "shares": explanation.shares,
        "shifts": [(shown(name), shift) for name, shift in shifts[:5]],
        "contributions": [(it.text, it.shift) for it in explanation.contributions],
        "reasons": [vars(reason) for reason in explanation.reasons],
        "resembles": [
            vars(it) | {"node": shown(it.node), "dictionary": shown(it.dictionary)}
            for it in explanation.resembles
        ],
        "dictionaries": [
            (shown(name), share)
            for name, share in list(explanation.dictionaries.items())[:5]
            if share > 0.005
        ],
        "attention": attention,
    }


def _around(
    analysis: Analysis, scores: np.ndarray, centre: int, threshold: float, places: dict[int, int]
) -> dict[str, Any]:
    graph = analysis.graph
    found = neighbourhood(graph, scores, centre)
    names = (found.nodes if graph.ids is None else graph.ids[found.nodes]).tolist()
    return {
        "degree": found.degree,
        "near": found.near,
        "links": found.links,
        "names": [shown(name) for name in names],
        "ranks": [int(analysis.ranks[node]) if node < len(analysis.ranks) else None for node in found.nodes],
        "flagged": (scores[found.nodes] > threshold).tolist(),
        "places": [places.get(node) for node in found.nodes.tolist()],
    }


def score_text(score: float) -> str:
    return f"{score:,.2f}" if 0.01 <= abs(score) < 1e5 else f"{score:.3g}"
