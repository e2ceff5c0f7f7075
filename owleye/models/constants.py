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
from owleye.statistics.profile import NEIGHBOUR_RANK, RANK, Z_SCORE
from owleye.statistics.settings import ProfileSettings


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
class CaseSettings:
    """How labelled cases move scores."""

    max_anomalous: int = 1000
    max_normal: int = 2000
    background: int = 256  # unlabelled nodes kept beside a few cases
    top_background: int = 96  # and more of them from the top of the ranking
    background_weight: float = 15.0  # of all the unlabelled nodes together, in labelled cases
    max_columns: int = 64
    column_weight: float = 1.5  # of the user's own columns, against the many statistics
    cases_to_choose_columns: int = 50  # of each class
    ridge: float = 10.0
    # Scores count as no higher, so that one confident mistake cannot take over the fit.
    max_offset: float = 0.0
    fade_margin: float = 0.75  # how far cases must lower a score before its excess over that fades too
    bandwidth: float = 0.6  # of the attention, in standard deviations of the cases' values
    gain: float = 2.0  # averaging over patterns shrinks their values; this restores them
    details: int = 15  # traits that attention compares beside the value, so that a node finds cases like it
    detail_weight: float = 0.5
    # How far two graphs' mean statistics may lie apart before cases stop carrying over.
    max_distance: float = 0.12
    max_distance_with_same_columns: float = 0.45
    same_distribution: float = 0.3  # the most that two columns' quantiles may differ on average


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
            "cases": CaseSettings(**saved["cases"]),
        }
        return cls(**with_tuples(saved) | parts)
