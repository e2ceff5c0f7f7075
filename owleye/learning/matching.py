"""Whether the cases of an added graph apply to the one being scored, and on which columns."""

import hashlib
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
import torch

from owleye.models.constants import MatchSettings
from owleye.models.dictionary import Dictionary, LogSummary
from owleye.statistics.columns import free_of_units
from owleye.statistics.event_lists import duration
from owleye.statistics.profile import Profiles
from owleye.statistics.views import MEAN, VIEWS

LEVELS = (0.02, 0.1, 0.25, 0.75, 0.9, 0.98)  # of the quantiles that a model file holds


@dataclass(frozen=True, eq=False)
class Match:
    weight: float  # 0 to 1
    stored: np.ndarray  # the columns in common: their places among the cases' columns
    places: np.ndarray  # and among the table's
    statistics: np.ndarray  # the places in `table.measured` of those that the cases have too


def column_quantiles(table: Profiles, places: np.ndarray) -> torch.Tensor:
    """[places, LEVELS], free of the columns' units."""
    sizes = sp.csr_matrix(free_of_units(table.columns.values[table.sample][:, places]).size).toarray()
    return torch.tensor(np.quantile(sizes, LEVELS, axis=0).reshape(len(LEVELS), -1).T, dtype=torch.float32)


def masked(name: str) -> str:
    """A column may be called after one of the user's values, as `manager=ann` is."""
    return "#" + hashlib.sha256(name.encode(errors="replace")).hexdigest()[:12]


def log_summary(table: Profiles) -> LogSummary | None:
    """What is the same in a day of a log as in a month."""
    log = table.graph.log
    if log is None or log.times is None or not log.is_timed:
        return None
    quantiles = {
        masked(name): tuple(np.quantile(known, LEVELS, method="nearest").round(6).tolist())
        for name, values in log.values.items()
        if len(known := values[~np.isnan(values)])
    }
    return LogSummary(len(log) / duration(log.times[~np.isnan(log.times)]), quantiles)


def match(
    cases: Dictionary, table: Profiles, log: LogSummary | None, settings: MatchSettings
) -> Match | None:
    """None if the nodes are not like those that the cases came from. `log` is the table's summary."""
    assert cases.cases is not None
    stored = cases.cases
    means = torch.stack([cases.rows[0], table.rows(np.arange(1))[0]]).view(2, VIEWS, -1)[:, MEAN]
    theirs, ours = means[:, ~means.isnan().all(dim=0)].nan_to_num()
    distance = float((theirs - ours).square().mean().sqrt().nan_to_num())
    same_log = _same_log(stored.log, log, settings) * (cases.node_type == table.graph.type_of(table.nodes[0]))
    if distance > 1.5 * settings.max_distance_with_same_columns and same_log < settings.least_weight:
        return None

    where = {form: at for at, name in enumerate(table.columns.names) for form in (masked(name), name)}
    present = np.array([at for at, name in enumerate(stored.names) if name in where], int)
    places = np.array([where[stored.names[at]] for at in present], int)
    differences = (column_quantiles(table, places) - stored.quantiles[present]).abs().mean(dim=1).numpy()
    alike = differences < settings.same_distribution
    alike &= alike.sum() > 0.6 * len(stored.names)
    max_distance = settings.max_distance_with_same_columns if alike.any() else settings.max_distance
    weight = max(float(np.exp(-((distance / max_distance) ** 4))), same_log)
    if same_log > 0.5:
        alike[:] = True
    measured = means[:, table.measured_places]
    statistics = np.flatnonzero(measured.isfinite().all(dim=0).numpy())
    if weight < settings.least_weight or not len(statistics) + alike.sum():
        return None
    return Match(weight, present[alike], places[alike], statistics)


def _same_log(theirs: LogSummary | None, ours: LogSummary | None, settings: MatchSettings) -> float:
    """0 to 1: whether events come at a like pace, with the same columns and like values."""
    if theirs is None or ours is None or bool(theirs.quantiles) != bool(ours.quantiles):
        return 0.0
    distance = abs(np.log(theirs.pace / ours.pace) / np.log(settings.max_pace_ratio))
    if theirs.quantiles:
        shared = theirs.quantiles.keys() & ours.quantiles.keys()
        if 2 * len(shared) < len(theirs.quantiles):
            return 0.0
        pairs = np.array([[theirs.quantiles[name], ours.quantiles[name]] for name in sorted(shared)])
        sizes = np.abs(pairs).sum(axis=1)
        gaps = np.abs(pairs[:, 0] - pairs[:, 1]) / np.where(sizes > 0, sizes, 1)
        distance = max(distance, float(np.median(gaps.mean(axis=1))) / settings.max_value_gap)
    return float(np.exp(-(distance**4)))
