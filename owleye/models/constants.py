"""All that a default-preset score depends on beside the weights. It is saved with the model."""

from dataclasses import dataclass, field
from typing import Any

from owleye.statistics.catalogue import BLOCK_OF, EDGES, EVENTS, FEATURES, names_in, reads_events
from owleye.statistics.settings import ProfileSettings


class UnknownStatisticError(ValueError):
    """A later release saved the model."""


@dataclass(frozen=True, kw_only=True)
class Channel:
    """One encoder, and the kinds of anomaly that it looks for."""

    name: str
    needs: str  # without this input the channel is left out
    statistics: tuple[str, ...]
    # Type-wide means that tell the encoder what kind of graph it is in. Most are left out: real graphs
    # differ too much from generated ones for those to carry over.
    context: tuple[str, ...]
    flags_missing: bool = False  # whether the encoder is told which statistics do not apply to a node
    usual_decile: float  # in most planted graphs, nine tenths of the channel's evidence lie under this
    log_discount: float = 0.0  # taken off its evidence in a log


@dataclass(frozen=True, kw_only=True)
class CaseSettings:
    """How labelled cases move scores."""

    max_anomalous: int = 1000
    max_normal: int = 2000
    background: int = 256  # unlabelled nodes kept beside a few cases
    top_background: int = 96  # and more of them from the top of the ranking
    background_weight: float = 20.0  # of all the unlabelled nodes together, in labelled cases
    max_columns: int = 64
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


_GRAPH_CONTEXT = (
    *("filled_share", "affinity", "dissimilar_edges", "bridging_edges"),
    *("degree", "clustering", "loose_edges", "overlap", "core"),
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
        statistics=names_in("structure"),
        context=_GRAPH_CONTEXT,
        usual_decile=-2.5,
        log_discount=5.0,  # it is trained on plain graphs, and takes a log's honest hubs for spammers
    ),
    Channel(
        name="events",
        needs=EVENTS,
        statistics=(
            *filter(reads_events, BLOCK_OF),
            *("degree", "squares", "shared_neighbours", "triangles", "clustering", "top_support", "core"),
        ),
        context=("out_events", "in_events", "out_repeats", "reciprocity", "out_spread", "clustering"),
        flags_missing=True,
        usual_decile=-2.5,
    ),
)


@dataclass(frozen=True, kw_only=True)
class Constants:
    statistics: tuple[str, ...] = tuple(BLOCK_OF)  # in the order of a row
    channels: tuple[Channel, ...] = _CHANNELS
    embedding: int = 16
    max_discount: float = 2.5
    # The scored graph's own normal patterns come from the share of its nodes that score lowest.
    own_patterns: int = 1024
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
            "profile": ProfileSettings(**saved["profile"]),
            "cases": CaseSettings(**saved["cases"]),
        }
        return cls(**with_tuples(saved) | parts)
