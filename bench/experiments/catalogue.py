"""Every experiment by name, and the running of one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from bench.experiments import comparisons, variants
from bench.experiments.setting import Setting
from bench.experiments.store import Measured, Store
from bench.experiments.tables import Table, markdown
from bench.experiments.trials import Trial
from owleye.progress import track


@dataclass(frozen=True)
class Experiment:
    tables: Callable[[Setting], list[Table]]
    seeds: int = 2


EXPERIMENTS = {
    "row-norms": Experiment(comparisons.row_norms, seeds=5),
    "zero-shot": Experiment(comparisons.zero_shot, seeds=5),
    "ten-shot": Experiment(comparisons.ten_shot, seeds=5),
    "as-stored": Experiment(comparisons.as_stored, seeds=5),
    "other-split": Experiment(comparisons.other_split, seeds=3),
    "anomaly-rates": Experiment(comparisons.anomaly_rates, seeds=3),
    "ablation": Experiment(variants.ablation, seeds=3),
    "continual": Experiment(variants.continual),
    "dictionary-size": Experiment(variants.dictionary_size),
    "own-patterns": Experiment(variants.own_patterns, seeds=3),
    "domain-shift": Experiment(variants.domain_shift),
    "similarity": Experiment(variants.similarity),
    "projections": Experiment(variants.projections),
    "median-or-mean": Experiment(variants.median_or_mean),
    "sensitivity": Experiment(variants.sensitivity),
    "truncation": Experiment(variants.truncation),
    "times": Experiment(comparisons.times, seeds=5),
    "full-size": Experiment(comparisons.full_size, seeds=1),
}


def run(name: str, tables: Sequence[Table], seeds: int, store: Store) -> str:
    """Finish the runs that `tables` need, and return the tables as Markdown."""
    trials = dict.fromkeys(trial for table in tables for row in table.rows for trial in row.trials.values())
    results: dict[Trial, list[Measured]] = {trial: [] for trial in trials}
    for trial, seed in track([(trial, seed) for seed in range(seeds) for trial in trials], name):
        results[trial].append(store.run((trial, seed), partial(trial.measure, store, seed)))
    return "\n\n".join(markdown(table, results.__getitem__) for table in tables)
