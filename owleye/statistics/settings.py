"""The constants that profiles depend on. A model file holds the ones that it was trained with."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ProfileSettings:
    per_type: bool = True  # whether a node is compared with its own type only
    sample_size: int = 4096
    max_values: int = 4  # columns of the events that are measured
    # Shares of the log's duration. Neither is a round number, so that no gap falls exactly on one.
    burst_window: float = 0.0141421
    flow_window: float = 0.0577215
    # Differences between logarithms of values.
    same_value: float = 0.0314159
    similar_value: float = 0.2071067
    # Bounds on the work around hubs.
    max_candidates: int = 16  # events looked at as the next step of a path, or on each side in lockstep
    max_like_events: int = 64
    max_cycle_length: int = 4
    max_like_cycle_length: int = 8
    cycle_budget: int = 256  # events looked at in the search from one event

    def __post_init__(self) -> None:
        """The compiled loops would run past the end of a list otherwise."""
        for name, value in vars(self).items():
            if name != "per_type" and not 0 < value < 2**31:
                raise ValueError(f"the profile's {name} must be above 0 and below 2^31, not {value!r}")
