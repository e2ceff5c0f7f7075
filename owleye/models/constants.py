"""All that a default-preset score depends on beside the weights. It is saved with the model."""

from dataclasses import dataclass, field
from typing import Any

from owleye.kinds import CUT_OFF_RING, UNUSUAL_VALUES
from owleye.models.dictionary import REAL_ATTRIBUTES, REAL_EVENTS
from owleye.statistics.catalogue import (
    ABSOLUTE,
    BLOCK_OF,
    EDGES,
    EVENTS,
    FEATURES,
    FORMAT_1_ONLY,
    names_in,
    reads_events,
)
from owleye.statistics.history import HistorySettings
from owleye.statistics.settings import ProfileSettings
from owleye.statistics.views import NEIGHBOUR_RANK, RANK, Z_SCORE


class UnknownStatisticError(ValueError):
    """A later release saved the model."""


@dataclass(frozen=True, kw_only=True)
class Channel:
    """One encoder, and the kinds of anomaly that it looks for."""

    name: str
    needs: str  # without this input the channel is left out
    unless: str | None = None  # and with this one
    statistics: tuple[str, ...]
    views: tuple[int, ...] = (RANK, Z_SCORE, NEIGHBOUR_RANK)
    # Type-wide means that tell the encoder what kind of graph it is in. Most are left out: real graphs
    # differ too much from generated ones for those to carry over.
    context: tuple[str, ...] = ()
    flags_missing: bool = False  # whether the encoder is told which statistics do not apply to a node
    # A real channel learns from labelled graphs, not from planted anomalies. They are few, so it is linear.
    real: bool = False
    # Its evidence is then `gain * asinh(its z-score in the graph) - discount`.
    gain: float = 2.0
    discount: float = 0.0
    usual_decile: float = 0.0  # in most planted graphs, nine tenths of its evidence lie under this


@dataclass(frozen=True, kw_only=True)
class Floor:
    """The least evidence that a node has in some channels: `slope * (statistic - start)`."""

    statistic: str
    channels: tuple[str, ...]
    start: float
    slope: float
    kind: str  # of anomaly


@dataclass(frozen=True, kw_only=True)
class LearnerSettings:
    """A vote is a weight in the mean of the log odds. The regression on all the features has 1."""

    trees: int = 48
    many_trees: int = 100  # beside boosting
    split_share: float = 0.2  # of the features, tried at each split
    max_leaf_share: float = 0.02
    least_probability: float = 0.02  # that the forest gives either class
    trees_vote: float = 2.5  # of the forest, which shares it evenly with boosting
    ridge: float = 50.0
    own_ridge: float = 12.0
    own_vote: float = 0.6
    cases_for_boosting: int = 300
    boosting_leaves: int = 16


@dataclass(frozen=True, kw_only=True)
class UnseenSettings:
    """When a cleared case speaks for a suspect, and where a suspect stays if none does."""

    least_cosine: float = 0.6  # between their z-scores
    cosine_range: float = 0.2  # above that, to be fully alike
    score_share: float = 0.8  # of the suspect's score, which the case must reach
    plain_score: float = 8.0  # higher ones count as this
    # Unlike cases speak too, by the square of the graph's labelled share: this many, and more for each one
    # that was cleared with as high a score.
    coverage_weight: float = 40.0
    mistake_weight: float = 8.0
    power: float = 1.2
    false_alarm_share: float = 0.23  # a suspect that is less unseen than this is a false alarm
    false_alarm_range: float = 0.07  # below that, to be wholly one
    suspect_score: float = 2.0  # a node with this stays at the edge of the learner's `top_share`
    top_share: float = 0.015
    max_added_level: float = 1.0  # the log odds of that edge count as no higher, with an added graph
    slope: float = 0.5  # of the floor above `suspect_score`, in the learner's log odds
    # The log odds that a node with a score of 0 is of a kind which an added graph lacks. They rise by a share
    # of the learner's certainty, which is how far its median log odds lie under 0.
    new_kind_odds: float = -3.5
    certainty_share: float = 0.8
    max_certainty: float = 5.0


@dataclass(frozen=True, kw_only=True)
class MatchSettings:
    """How far two graphs may differ before cases stop carrying over. At a `max`, they count a third."""

    max_distance: float = 0.12  # between their mean statistics
    max_distance_with_same_columns: float = 0.45
    same_distribution: float = 0.3  # the most that two columns' quantiles may differ on average
    max_pace_ratio: float = 8.0
    max_value_gap: float = 0.15  # between quantiles of the events' values, as a share of their sum
    least_weight: float = 0.01


@dataclass(frozen=True, kw_only=True)
class CaseSettings:
    """How labelled cases move scores."""

    max_anomalous: int = 5000
    max_normal: int = 10_000
    background: int = 512  # unlabelled nodes kept beside the cases
    background_weight: float = 2.0  # of them all together, in labelled cases
    background_share: float = 0.15  # of the shortage of cleared cases, which they make up
    top_background: int = 96  # more of them from the top of the ranking, while none is confirmed
    max_columns: int = 256
    cases_to_choose_columns: int = 50  # of each class, in a wider table
    dense_columns: int = 32  # chosen with fewer, unless most values are zero
    column_weight: float = 1.25  # of the user's own columns, against the many statistics
    link_weight: float = 1.5  # of links to confirmed nodes, before the cases say anything of them
    # The earlier score's Gaussian rank counts `prior_weight / confirmed ** prior_decay`.
    prior_weight: float = 0.5
    prior_decay: float = 0.75
    # A score is `offset + gain * log odds`, so that it reads like a zero-shot score.
    offset: float = -2.0
    gain: float = 2.0
    agreement: float = 1.0  # log odds from which an earlier, higher score returns; at twice this, wholly
    clearing_gain: float = 2.5
    false_alarm_score: float = -1.0
    page: int = 10  # nodes that a user reviews at a time
    cleared_for_doubt: int = 6
    added_vote: float = 2.0  # of added graphs, against the root of the number of confirmed nodes
    learner: LearnerSettings = field(default_factory=LearnerSettings)
    unseen: UnseenSettings = field(default_factory=UnseenSettings)
    matching: MatchSettings = field(default_factory=MatchSettings)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "CaseSettings":
        records = {"learner": LearnerSettings, "unseen": UnseenSettings, "matching": MatchSettings}
        return cls(**{name: records[name](**it) if name in records else it for name, it in saved.items()})


_STATISTICS = tuple(name for name in BLOCK_OF if name not in FORMAT_1_ONLY)
_GRAPH_CONTEXT = (
    *("filled_share", "affinity", "dissimilar_edges", "bridging_edges"),
    *("degree", "clustering", "loose_edges", "overlap", "core"),
)
# A real channel has few sets to learn from, so it reads few statistics.
_BEHAVIOUR = (
    *("counterparts", "repeats", "popularity", "level", "peak", "relative_level"),
    *("lifetime", "typical_gap", "burst_excess"),
)
_CHANNELS = (
    Channel(
        name="attributes",
        needs=FEATURES,
        statistics=names_in("values", "neighbours"),
        context=_GRAPH_CONTEXT,
        usual_decile=-0.3,
    ),
    Channel(
        name="structure",
        needs=EDGES,
        unless=EVENTS,  # it would take a log's honest hubs for spammers
        statistics=tuple(name for name in names_in("structure") if name not in ABSOLUTE),
        context=_GRAPH_CONTEXT,
        usual_decile=-2.5,
    ),
    Channel(
        name="events",
        needs=EVENTS,
        statistics=(
            *filter(reads_events, _STATISTICS),
            *("degree", "shared_neighbours", "triangles", "clustering"),
        ),
        context=("out_events", "in_events", "out_repeats", "reciprocity", "out_spread", "clustering"),
        flags_missing=True,
        usual_decile=-2.5,
    ),
    Channel(
        name=REAL_ATTRIBUTES,
        needs=FEATURES,
        unless=EDGES,  # where the planted channels have more to go on, it adds nothing
        statistics=("inlier_distance",),
        real=True,
        discount=2.0,
    ),
    Channel(
        name=REAL_EVENTS,
        needs=EVENTS,
        statistics=tuple(f"{side}_{name}" for side in ("out", "in") for name in _BEHAVIOUR),
        views=(Z_SCORE,),
        real=True,
        discount=4.0,
    ),
)
_FLOORS = (
    Floor(statistic="extreme_value", channels=("attributes",), start=1.8, slope=25.0, kind=UNUSUAL_VALUES),
    Floor(statistic="remoteness", channels=("attributes",), start=0.8, slope=3.0, kind=UNUSUAL_VALUES),
    Floor(
        statistic="closed_group", channels=("structure", "events"), start=0.37, slope=50.0, kind=CUT_OFF_RING
    ),
)


@dataclass(frozen=True, kw_only=True)
class Constants:
    statistics: tuple[str, ...] = _STATISTICS  # in the order of a row
    channels: tuple[Channel, ...] = _CHANNELS
    floors: tuple[Floor, ...] = _FLOORS
    embedding: int = 16
    max_discount: float = 2.5
    # The scored graph's own normal patterns come from the share of its nodes that score lowest.
    own_patterns: int = 256
    own_share: float = 0.9
    profile: ProfileSettings = field(default_factory=ProfileSettings)
    cases: CaseSettings = field(default_factory=CaseSettings)
    history: HistorySettings = field(default_factory=HistorySettings)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Constants":
        def with_tuples(record: dict[str, Any]) -> dict[str, Any]:
            return {
                name: tuple(value) if isinstance(value, list) else value for name, value in record.items()
            }

        if unknown := [name for name in saved["statistics"] if name not in BLOCK_OF]:
            raise UnknownStatisticError(
                f"uses {', '.join(unknown)}, which this release lacks; upgrade OwlEye"
            )
        parts: dict[str, Any] = {
            "channels": tuple(Channel(**with_tuples(each)) for each in saved["channels"]),
            "floors": tuple(Floor(**with_tuples(each)) for each in saved["floors"]),
            "profile": ProfileSettings(**saved["profile"]),
            "cases": CaseSettings.from_json(saved["cases"]),
            "history": HistorySettings(**saved.get("history", {})),
        }
        return cls(**with_tuples(saved) | parts)
