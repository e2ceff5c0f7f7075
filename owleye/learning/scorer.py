"""Zero-shot scores, raised by the nodes' history, and shifted by added graphs and then by known nodes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from owleye.arrays.operations import full, length
from owleye.data.checks import UNLABELLED
from owleye.learning.cases import CaseRows, Cases
from owleye.learning.columns import telling_columns
from owleye.learning.features import ColumnViews, Features
from owleye.learning.links import CONFIRMED_SHARE, KnownLinks
from owleye.learning.matching import Match, log_summary, match
from owleye.learning.selection import case_nodes
from owleye.learning.unseen import own_z_scores
from owleye.models.constants import CaseSettings, Constants
from owleye.models.dictionary import KNOWN, Dictionary
from owleye.models.scorer import ZeroShotScorer
from owleye.progress import working
from owleye.statistics.event_values import measured_values, quantities, without_currencies
from owleye.statistics.history import Departures, departures
from owleye.statistics.profile import Profiles
from owleye.statistics.table import NodeTable
from owleye.statistics.views import VIEWS, Z_SCORE


@dataclass(frozen=True, eq=False)
class Scorer:
    """Scores the nodes of one table, which it numbers as the table does."""

    table: NodeTable
    zero_shot: ZeroShotScorer
    scores: np.ndarray
    columns: ColumnViews
    cases: tuple[Cases, ...] = ()
    links: KnownLinks | None = None
    linked: np.ndarray | None = None  # the shifts of a type with no confirmed node, by links to other types
    history: Departures | None = None  # if the graph is a window with earlier events
    history_shifts: np.ndarray | None = None  # what those added to the zero-shot scores
    history_added: np.ndarray | None = None  # and in all, since they count again after the labels

    @classmethod
    def of(cls, zero_shot: ZeroShotScorer, table: NodeTable, seed: int) -> "Scorer":
        """With the stored cases that apply to these nodes."""
        scorer = cls(table, zero_shot, zero_shot.scores(table), ColumnViews(cast(Profiles, table)))
        constants = zero_shot.network.constants
        return (
            scorer._with_history(constants)._with_stored_cases(constants.cases, seed) if constants else scorer
        )

    def with_known(self, links: KnownLinks, settings: CaseSettings, seed: int) -> "Scorer":
        known = links.known[self.table.nodes]
        scorer = self._with_known_cases(links, settings, seed) if (known != UNLABELLED).any() else self
        scorer = scorer._keeping_history(known) if scorer.cases != self.cases else scorer
        if (known == 1).any():
            return replace(scorer, links=links)
        shifts = settings.gain * settings.link_weight * links.statistics[self.table.nodes, CONFIRMED_SHARE]
        return replace(scorer, scores=scorer.scores + shifts, links=links, linked=shifts)

    def history_shares(self, rows: np.ndarray | slice | int) -> np.ndarray:
        """The history's share of the odds that these nodes had before any labels."""
        if self.history_shifts is None:
            return np.zeros_like(self.scores[rows])
        return -np.expm1(-self.history_shifts[rows])

    @cached_property
    def usual_score(self) -> float:
        """The median, but not where cases have pushed the ordinary nodes far down."""
        before = self.cases[0].before if self.cases else self.scores
        return float(max(np.median(each[self.table.sample]) for each in (before, self.scores)))

    def _with_history(self, constants: Constants) -> "Scorer":
        """Its odds add to those of the model's channels, so it lowers no score."""
        graph, nodes = self.columns.table.graph, self.table.nodes
        if graph.history is None or graph.log is None:
            return self
        members = full(graph.num_nodes, False)
        members[nodes] = True
        with working("Comparing with the history"):
            measured = measured_values(without_currencies(graph.log), constants.profile.max_values)
            columns = [
                name for it, names in quantities(graph.log).items() if it in measured for name in names
            ]
            found = departures(graph.log, graph.history, columns, members, constants.history)
        found = replace(found, log_odds=found.log_odds[nodes], leading=found.leading[nodes])
        scores = np.logaddexp(self.scores, found.log_odds)
        shifts = scores - self.scores
        return replace(self, scores=scores, history=found, history_shifts=shifts, history_added=shifts)

    def _keeping_history(self, known: np.ndarray) -> "Scorer":
        """The learner does not see the history, so its odds are added again, less after false alarms."""
        if self.history is None or not (constants := self.zero_shot.network.constants):
            return self
        raised, settings = known[self.history.log_odds > 0], constants.history
        mistaken = (raised == 0).sum() / ((raised != UNLABELLED).sum() + settings.trusted_cases)
        log_odds = self.history.log_odds - mistaken * settings.max_log_odds
        scores = np.logaddexp(self.scores, log_odds)
        return replace(self, scores=scores, history_added=scores - self.scores + self.history_added)

    def _with_known_cases(self, links: KnownLinks, settings: CaseSettings, seed: int) -> "Scorer":
        table = self.columns.table
        known, linked = links.known[table.nodes], links.statistics[table.nodes]
        nodes = case_nodes(table, known, settings, seed)
        places = telling_columns(table, known, nodes, settings)
        features = Features(
            table,
            self.columns.of(places),
            places,
            self.columns.by_content(places),
            np.flatnonzero(np.isfinite(table.means)),
            settings.column_weight,
            linked[:, :0],
        )
        if (known == 1).any():
            features = features.with_links(linked, nodes)
        names = tuple(map(str, table.ids[nodes].tolist()))
        rows = CaseRows(
            names, known[nodes], features.rows(nodes), own_z_scores(table, nodes), self.scores[nodes]
        )
        cases = Cases.fit(KNOWN, rows, features, self.scores, known, settings, seed)
        if cases is None:
            return self
        if confirmed := (known == 1).sum():  # a few of them must not overrule a month of labels
            added = sum(each.weight for each in self.cases if each.has_confirmed)
            cases = replace(cases, weight=confirmed**0.5 / (confirmed**0.5 + settings.added_vote * added))
        return self._with([cases])

    def _with(self, cases: list[Cases]) -> "Scorer":
        scores = sum((each.shifts(slice(None)) for each in cases), self.scores)
        return replace(self, scores=scores, cases=(*self.cases, *cases))

    def _with_stored_cases(self, settings: CaseSettings, seed: int) -> "Scorer":
        table, stored = self.columns.table, [each for each in self.zero_shot.dictionaries if each.cases]
        log = log_summary(table) if any(each.cases and each.cases.log for each in stored) else None
        fitted = [
            replace(cases, weight=found.weight)
            for dictionary in stored
            if (found := match(dictionary, table, log, settings.matching))
            and (cases := self._fit_stored(dictionary, found, settings, seed))
        ]
        # Each is fitted as if it were alone, so several must share one vote.
        votes = max(1.0, sum(each.weight for each in fitted))
        return self._with([replace(each, weight=each.weight / votes) for each in fitted])

    def _fit_stored(
        self, stored: Dictionary, found: Match, settings: CaseSettings, seed: int
    ) -> Cases | None:
        assert stored.cases is not None
        table, views = self.columns.table, stored.cases.values[:, :, found.stored]
        features = Features(
            table,
            self.columns.of(found.places)[:, : views.shape[1]],
            found.places,
            np.arange(len(found.places)),
            found.statistics,
            settings.column_weight,
            table.values[:, :0].astype(np.float32),
        )
        rows = CaseRows(
            stored.nodes,
            stored.labels.numpy(),
            features.stored_rows(stored, views),
            stored.rows.unflatten(1, (VIEWS, -1))[:, Z_SCORE, table.measured_places],
            self.zero_shot.score(stored.rows).scores.cpu().numpy(),
        )
        with working(f"Learning from {len(stored):,} cases"):
            known = full(length(table.nodes), UNLABELLED)
            return Cases.fit(stored.name, rows, features, self.scores, known, settings, seed)
