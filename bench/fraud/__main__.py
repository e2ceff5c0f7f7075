"""Build the shipped model, or measure its recipe with each family left out of training.

    python -m bench.fraud DATA build -o FILE   the shipped model, or with --fold N one without that fold
    python -m bench.fraud DATA left-out        each set, beside an isolation forest
    python -m bench.fraud DATA labels          each set with some of its labels, beside a random forest
    python -m bench.fraud DATA rivals          a plain network and boosted trees, on the same rows
    python -m bench.fraud DATA ablation        the model without each of its parts

DATA has the folders graphs/ and real/ that docs/model-card.md lists. Planted rows, models and figures are
kept in --out, so a second call resumes the first. After a change to the code, delete its models/ and runs/.
"""

import argparse
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

from bench.experiments.store import Measured, Store
from bench.fraud import ablation, labels, rivals, sets
from bench.obvious.logs import share_on_top
from owleye import OwlEye
from owleye.evaluation import measure

STEPS, PLANTED_GRAPHS = 10_000, 2000
METRICS = "auroc", "auprc"


class Study:
    def __init__(self, data: Path, out: Path, steps: int, planted_graphs: int) -> None:
        self.data, self.store, self.cache = data, Store(out), out / "planted"
        self.steps, self.planted_graphs = steps, planted_graphs
        self.groups = {"fraud suite": sets.SUITE, "tables": sets.tables(data), "six graphs": sets.PAPER}

    def train(self, seed: int, fold: int | None, steps: int | None = None) -> OwlEye:
        detector = OwlEye(seed=seed, steps=steps or self.steps, planted_graphs=self.planted_graphs)
        return detector.fit(
            sets.backgrounds(self.data), real=sets.training_sets(self.data, fold), cache=self.cache
        )

    def model(self, seed: int, fold: int) -> OwlEye:
        inputs = self.steps, self.planted_graphs, seed, fold
        return self.store.model(inputs, lambda: self.train(seed, fold))[0]

    def figures(self, name: str, seed: int, scorer: Callable[[int], rivals.Score]) -> Measured:
        """Each set's metrics, by the scorer of the fold that leaves it out."""

        def run(fold: int) -> Measured:
            score, found = scorer(fold), {"obvious": share_on_top(scorer(fold), fold)}
            for each in {it for group in self.groups.values() for it in group if it.fold == fold}:
                graph = sets.read(self.data / each.path)
                metrics = measure(graph.labels, score(graph))
                found |= {f"{each.name} {metric}": getattr(metrics, metric) for metric in METRICS}
            return found

        scorer = cache(scorer)
        folds = [
            self.store.run((name, self.steps, self.planted_graphs, seed, fold), partial(run, fold))
            for fold in range(sets.FOLDS)
        ]
        merged = {key: value for fold in folds for key, value in fold.items()}
        return merged | {"obvious": float(np.mean([fold["obvious"] for fold in folds]))}

    def attention(self, seed: int) -> Measured:
        return self.figures("attention", seed, lambda fold: self.model(seed, fold).decision_function)

    def print_means(self, rows: dict[str, list[Measured]]) -> None:
        _print_row("", *self.groups, "plain fraud on top")
        for name, runs in rows.items():
            obvious = _spread([100 * run["obvious"] for run in runs], 0)
            _print_row(name, *(_pair(runs, group) for group in self.groups.values()), obvious)


def left_out(study: Study, seeds: Sequence[int]) -> None:
    rows = {
        "OwlEye": [study.attention(seed) for seed in seeds],
        "isolation forest": [study.figures("forest", 0, lambda fold: rivals.ten_line_script)],
    }
    _print_row("", *rows)
    for each in *sets.SUITE, *sets.PAPER[:3]:
        _print_row(each.name, *(_pair(runs, [each]) for runs in rows.values()))
    print()
    study.print_means(rows)


def with_labels(study: Study, seeds: Sequence[int]) -> None:
    def run(each: sets.Set, seed: int | None) -> Measured:
        graph = sets.read(study.data / each.path)
        if seed is None:
            return labels.figures(graph.labels, labels.supervised(graph))
        return labels.figures(graph.labels, labels.product(study.model(seed, each.fold), graph))

    def cells(group: Sequence[sets.Set], seeds: Sequence[int | None], names: Sequence[str]) -> list[str]:
        runs = [
            study.store.run(
                ("labels", study.steps, study.planted_graphs, seed, each), partial(run, each, seed)
            )
            for each in group
            for seed in seeds
        ]
        means = pd.DataFrame(runs).mean()
        return [f"{means[f'{name} 0']:.1f} / {means[f'{name} 1']:.1f}".replace("nan", "-") for name in names]

    names = *labels.BUDGETS, *labels.ONE_CLASS
    _print_row("", *names)
    for title, group in (
        *((it.name, [it]) for it in sets.SUITE),
        ("fraud suite", sets.SUITE),
        ("six graphs", sets.PAPER),
    ):
        _print_row(title, *cells(group, seeds, names))
        _print_row(f"{title}, forest or boosting", *cells(group, [None], labels.BUDGETS))


def against_rivals(study: Study, seeds: Sequence[int]) -> None:
    rows = {"attention": [study.attention(seed) for seed in seeds]}
    for seed in seeds:

        @cache
        def fitted(fold: int, seed: int = seed) -> dict[str, rivals.Score]:
            detector = study.model(seed, fold)
            drawn = rivals.training_rows(detector, study.data, fold, study.cache)
            return {
                name: it for each in rivals.LEARNERS for name, it in rivals.fit(each, drawn, detector).items()
            }

        for name in (each + floors for each in rivals.LEARNERS for floors in ("", ", with floors")):
            rows.setdefault(name, []).append(
                study.figures(name, seed, lambda fold, name=name: fitted(fold)[name])
            )
    study.print_means(rows)


def without_parts(study: Study, seeds: Sequence[int]) -> None:
    def changed(name: str, seed: int, fold: int) -> rivals.Score:
        if name in ablation.IN_SCORING:
            return ablation.IN_SCORING[name](study.model(seed, fold)).decision_function
        with ablation.IN_TRAINING[name]():
            return study.train(seed, fold, min(ablation.STEPS, study.steps)).decision_function

    rows = {"whole": [study.attention(seed) for seed in seeds]}
    for name in *ablation.IN_SCORING, *ablation.IN_TRAINING:
        rows[name] = [study.figures(name, seed, partial(changed, name, seed)) for seed in seeds]
    study.print_means(rows)


def _pair(runs: list[Measured], group: Sequence[sets.Set]) -> str:
    means = (
        [100 * np.mean([run[f"{it.name} {metric}"] for it in group]) for run in runs] for metric in METRICS
    )
    return " / ".join(map(_spread, means))


def _spread(values: list[float], digits: int = 1) -> str:
    return f"{np.mean(values):.{digits}f}" + (
        f" ± {np.std(values, ddof=1):.{digits}f}" if len(values) > 1 else ""
    )


def _print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


REPORTS = {"left-out": left_out, "labels": with_labels, "rivals": against_rivals, "ablation": without_parts}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("job", choices=["build", *REPORTS])
    parser.add_argument("-o", "--output", type=Path, default=Path("default.safetensors"), help="of build")
    parser.add_argument("--fold", type=int, choices=range(sets.FOLDS), help="which build is to leave out")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2], help="build takes the first")
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--planted-graphs", type=int, default=PLANTED_GRAPHS)
    parser.add_argument("--out", type=Path, default=Path("build/fraud"))
    given = parser.parse_args(arguments)
    try:
        study = Study(given.data, given.out, given.steps, given.planted_graphs)
        if given.job == "build":
            study.train(given.seeds[0], given.fold).save(given.output)
        else:
            REPORTS[given.job](study, given.seeds)
    except ValueError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
