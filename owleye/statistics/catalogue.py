"""Every statistic: its name, what it measures in plain words, and what it needs of a graph.

Model files refer to statistics by name, so a name keeps its meaning for good. docs/statistics.md has the
definitions.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

# A block yields `name, values` for every node. NaN means that the statistic does not apply to a node.
Statistics = Iterator[tuple[str, np.ndarray]]

FEATURES, EDGES, EVENTS, TIMES, VALUES = "features", "edges", "events", "times", "values"


@dataclass(frozen=True, eq=False)
class Block:
    name: str
    needs: frozenset[str]
    phrases: dict[str, str]  # by the name of each statistic


def _out_and_in(**phrases: str) -> dict[str, str]:
    return {
        f"{side}_{name}": phrase.format(sent=sent, to=to)
        for side, sent, to in (("out", "sent", "to"), ("in", "received", "from"))
        for name, phrase in phrases.items()
    }


BLOCKS = (
    Block(
        "values",
        frozenset({FEATURES}),
        {
            "filled_columns": "columns that differ from their usual value",
            "filled_share": "share of columns that differ from their usual value",
            "summed_rarity": "rarity of all its values together",
            "mean_rarity": "average rarity of its values",
            "mean_size": "average distance of its values from the usual",
            "high_values": "tendency of its values to be high",
            "row_length": "overall distance of its values from the usual",
            "top_rarity": "rarity of its rarest value",
            "top_size": "distance of its farthest value from the usual",
            "copies": "nodes with the same values",
            "explained": "fit to the main patterns of the columns",
            "isolation": "distance from other nodes, by rarity",
            "size_isolation": "distance from other nodes, by size",
            "direction_isolation": "distance from other nodes, by its mix of values",
            "odd_combination": "rarity of its combination of values",
        },
    ),
    Block(
        "outliers",
        frozenset({FEATURES}),
        {
            "extreme_value": "distance of its farthest value beyond that column's tail",
            "remoteness": "distance from its nearest nodes, beyond theirs from each other",
            "inlier_distance": "distance from the ordinary nodes",
        },
    ),
    Block(
        "neighbours",
        frozenset({FEATURES, EDGES}),
        {
            "gap": "difference from its neighbours",
            "gap_isolation": "rarity of its difference from its neighbours",
            "far_gap": "difference from the nodes within two steps",
            "coherence": "likeness of its neighbours to each other",
            "cosine": "likeness to its average neighbour",
            "far_cosine": "likeness to the nodes within two steps",
            "near_far_cosine": "likeness of its neighbours to their surroundings",
            "affinity": "average likeness to a neighbour",
            "relative_affinity": "likeness to its neighbours, against theirs",
            "best_cosine": "likeness to its most similar neighbour",
            "worst_cosine": "likeness to its least similar neighbour",
        },
    ),
    Block(
        "structure",
        frozenset({EDGES}),
        {
            "degree": "number of neighbours",
            "neighbour_degree": "links of its typical neighbour",
            "relative_degree": "links, against its neighbours'",
            "degree_spread": "variety in its neighbours' numbers of links",
            "return_chance": "dependence of its neighbours on it",
            "squares": "loops of four through it",
            "shared_neighbours": "most neighbours shared with one node",
            "triangles": "triangles that it is in",
            "triangles_per_edge": "triangles on its average link",
            "clustering": "share of its neighbours that are linked to each other",
            "top_support": "most triangles on one of its links",
            "loose_edges": "share of its links that are in no triangle",
            "overlap": "overlap of its neighbours with theirs",
            "dissimilar_edges": "share of its links to nodes unlike it",
            "bridging_edges": "share of its links into other communities",
            "loose_dissimilar_edges": "links to unlike nodes outside triangles",
            "dissimilar_triangles": "triangles of unlike nodes",
            "dissimilar_overlap": "overlap with unlike neighbours",
            "bridging_overlap": "overlap with neighbours in other communities",
            "unlikely_per_edge": "unlikely triangles on its average link",
            "core": "tightness of its tightest group",
            "dissimilar_core": "tightness of its tightest group of unlike nodes",
            "bridging_core": "tightness of its tightest group across communities",
            "unlikely_core": "tightness of its least likely group",
            "closed_group": "closure of a group that links to itself and to few others",
        },
    ),
    Block(
        "counts",
        frozenset({EVENTS}),
        _out_and_in(
            events="number of events {sent}",
            counterparts="number of counterparts {sent} {to}",
            repeats="most events {sent} {to} one counterpart",
            popularity="popularity of the counterparts {sent} {to}",
            shared="sharing of a counterpart {sent} {to}, for its type",
        ),
    ),
    Block(
        "amounts",
        frozenset({VALUES}),
        _out_and_in(
            total="total value {sent}",
            level="typical value {sent}",
            spread="spread of the values {sent}",
            largest="largest value {sent}",
            peak="largest value {sent}, against its own median",
            second_peak="second largest value {sent}, against its own median",
            dip="drop from its own median to the smallest value {sent}",
            relative_level="typical value {sent}, against what its counterparts usually see",
            relative_peak="largest value {sent}, against what that counterpart usually sees",
            relative_dip="drop of a value {sent} below what that counterpart usually sees",
            like_values="most events {sent} with like values",
        ),
    ),
    Block(
        "time",
        frozenset({TIMES}),
        _out_and_in(
            lifetime="time from the first to the last event {sent}",
            shortest_gap="shortest gap between events {sent}",
            typical_gap="typical gap between events {sent}",
            burst_excess="busiest spell of events {sent}, against its own pace",
            fan="most counterparts {sent} {to} in a short time",
            pair_burst="most events {sent} {to} one counterpart in a short time",
        ),
    ),
    Block(
        "trends",
        frozenset({TIMES, VALUES}),
        _out_and_in(
            surge_share="share of its high values {sent} that fall in one run",
            shift="values {sent} in a short time, against all its others",
            like_burst="most like values {sent} in a short time",
            like_burst_level="size of the like values {sent} in a short time",
        ),
    ),
    Block(
        "paths",
        frozenset({EVENTS}),
        {
            "reciprocity": "share of its counterparts that go both ways",
            "cycles": "short cycles through it, in time order",
        },
    ),
    Block(
        "flow",
        frozenset({VALUES}),
        {
            "balance": "value sent, against value received",
            "pass_through": "share of the value received that soon leaves",
            "passed_total": "value that comes in and soon leaves",
            "like_cycles": "cycles of like values through it, in time order",
            "like_cycle_level": "largest value that went round a cycle",
            "like_scatter_gather": "parallel paths of like values that scatter and gather",
        },
    ),
    Block(
        "coordination",
        frozenset({TIMES}),
        {
            "lockstep": "most targets acted on at the same time as one other node",
            "lockstep_share": "share of its targets acted on at the same time as one other node",
            "lockstep_partners": "nodes that act on the same targets at the same time",
            "crowding": "rush at its targets when it acts",
            "peak_crowding": "greatest rush at a target when it acted",
        },
    ),
)
BLOCK_OF = {name: block for block in BLOCKS for name in block.phrases}
# These have a scale of their own, which a z-score would lose: a log's only cycle would be an average one.
ABSOLUTE = frozenset({"extreme_value", "remoteness", "closed_group", "like_cycle_level"})
# An ablation found no use for these. They stay for the format-1 models that name them.
FORMAT_1_ONLY = frozenset(
    {"top_rarity", "explained", "isolation", "direction_isolation", "gap", "gap_isolation", "near_far_cosine"}
    | {"relative_affinity", "worst_cosine", "triangles_per_edge", "bridging_overlap"}
)
PHRASES = {name: phrase for block in BLOCKS for name, phrase in block.phrases.items()}


def names_in(*blocks: str) -> tuple[str, ...]:
    """The statistics of these blocks that a new model uses."""
    return tuple(
        name for name, block in BLOCK_OF.items() if block.name in blocks and name not in FORMAT_1_ONLY
    )


def reads_events(name: str) -> bool:
    return not BLOCK_OF[name].needs <= {FEATURES, EDGES}
