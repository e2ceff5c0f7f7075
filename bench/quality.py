"""The model card's checks, beyond the accuracy that `owleye evaluate` measures.

    python -m bench.quality GRAPHS [CHECK...] [--model FILE]

GRAPHS has the folders train/, test/ and unlabelled/ that docs/model-card.md lists.
"""

import argparse
import copy
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import cast
from unittest.mock import patch

import numpy as np
import scipy.sparse as sp
from scipy.stats import spearmanr

from owleye import Graph, OwlEye, read_graph, synthetic
from owleye.evaluation import evaluate
from owleye.explain import explain
from owleye.models.default.network import ContrastNetwork
from owleye.statistics.profile import Profiler

Read = Callable[[str], Graph]
TEST = [f"test/{name}" for name in ("cora", "flickr", "blogcatalog", "facebook", "reddit", "amazon")]
UNLABELLED = [f"unlabelled/{name}" for name in ("actor", "amazon_photo", "coauthor_cs", "squirrel", "uai")]
SEEDS = range(5)


def continual(detector: OwlEye, read: Read) -> None:
    """AUPRC on half of a graph: alone, with the other half's patterns, and with an unrelated graph's."""
    unrelated = [copy.copy(detector).add_patterns(read(name)) for name in ("test/cora", "train/tolokers")]
    for graph in read("test/amazon"), read("train/yelpchi"):
        runs = []
        for seed in SEEDS:
            order = np.random.default_rng(seed).permutation(graph.num_nodes)
            first, second = graph.subgraph(order[::2]), graph.subgraph(order[1::2])
            models = detector, copy.copy(detector).add_patterns(first), *unrelated
            runs.append([100 * evaluate(model, second, seed=seed).auprc for model in models])
        print(
            graph.name,
            "alone {:.1f}, other half {:.1f}, cora {:.1f}, tolokers {:.1f}".format(*np.mean(runs, axis=0)),
        )


def invariance(detector: OwlEye, read: Read) -> None:
    """Spearman correlation after shuffling nodes, shuffling columns, and multiplying a column by 1000."""
    rng = np.random.default_rng(0)
    for graph in map(read, TEST):
        scores, (count, width) = detector.decision_function(graph), graph.features.shape
        nodes = rng.permutation(count)
        changed = [graph.features[:, rng.permutation(width)]]
        changed += [
            graph.features @ sp.diags(np.where(np.arange(width) == at, 1000.0, 1))
            for at in rng.permutation(width)[:3]
        ]
        columns, *units = (
            spearmanr(scores, detector.decision_function(replace(graph, features=each)))[0]
            for each in changed
        )
        shuffled = spearmanr(scores[nodes], detector.decision_function(graph.subgraph(nodes)))[0]
        print(f"{graph.name}: nodes {shuffled:.4f}, columns {columns:.4f}, units {min(units):.4f}")


def stability(detector: OwlEye, read: Read) -> None:
    """The share of the flags that stay after one more edge: the mean and the lowest of ten random edges."""
    rng, logs = (
        np.random.default_rng(0),
        [synthetic.generate_log(5000, layout=name).graph for name in synthetic.LOG_LAYOUTS],
    )
    for graph in *map(read, TEST), *logs:
        flags, old, kept = detector.predict(graph), graph.directed_edges(), []
        for _ in range(10):
            more = old.take(np.r_[np.arange(len(old)), rng.integers(len(old))])
            more.targets[-1] = rng.choice(old.targets)
            changed = Graph.from_events(
                more, graph.num_nodes, graph.features, types=graph.types, type_names=graph.type_names
            )
            kept.append((detector.predict(changed) & flags).sum() / flags.sum())
        print(f"{graph.name}: {np.mean(kept):.1%}, {min(kept):.1%}")


def logs(detector: OwlEye, read: Read) -> None:
    """Each family alone in ten new logs: mean AUPRC, and how often the leading reason names its kind."""
    for name, family in synthetic.LOG_FAMILIES.items():
        layout = {"review_burst": "reviews", "takeover": "cards", "shared_device": "cards"}.get(
            name, "payments"
        )
        backgrounds = (synthetic.background_log(2000, layout=layout, seed=seed) for seed in range(100))
        suited = (each for each in backgrounds if name != "shared_device" or "device" in each.type_names)
        found, named = [], []
        for seed, background in enumerate(islice(suited, 10)):
            graph = synthetic.plant(background, [name], rate=0.02, seed=seed).graph
            found.append(evaluate(detector, graph).auprc)
            reasons = (it.reasons[0] for it in explain(detector.analyse(graph), np.flatnonzero(graph.labels)))
            named += [reason.kind == family.kind for reason in reasons]
        print(f"{name} in {layout}: {np.mean(found):.1%}, {np.mean(named):.1%}")


def sampling(detector: OwlEye, read: Read) -> None:
    """Mean AUPRC on the test graphs when the hash that picks the sampled nodes is salted. Scoring uses 0."""
    graphs, means = list(map(read, TEST)), []
    for salt in SEEDS:
        salted = replace(cast(Profiler, detector.model.network.tabulator()), salt=salt)
        with patch.object(ContrastNetwork, "tabulator", return_value=salted):
            means.append(np.mean([100 * evaluate(detector, graph, seed=salt).auprc for graph in graphs]))
    print(*np.round(means, 1), f"standard deviation {np.std(means):.1f}")


def injected(detector: OwlEye, read: Read) -> None:
    """AUROC / AUPRC on new cliques and swapped features in the unlabelled graphs."""
    for graph in map(read, UNLABELLED):
        found = evaluate(detector, synthetic.plant(graph, ["clique", "swapped"], rate=0.05, seed=1).graph)
        print(f"{graph.name}: {100 * found.auroc:.1f} / {100 * found.auprc:.1f}")


def reasons(detector: OwlEye, read: Read) -> None:
    """How often the leading reason names the planted kind: of all planted nodes, and of the flagged ones."""
    graphs = [
        synthetic.background(3000, layout=layout, features=features, seed=seed)
        for seed, (layout, features) in enumerate(
            (a, b) for a in synthetic.LAYOUTS for b in synthetic.FEATURES
        )
    ]
    counts: Counter[tuple[str, bool, bool]] = Counter()
    for seed, graph in enumerate([*graphs, *map(read, UNLABELLED)]):
        families = np.random.default_rng(seed).permutation(list(synthetic.FAMILIES)).tolist()
        planted = synthetic.plant(graph, families, rate=0.05, seed=seed)
        analysis, nodes = detector.analyse(planted.graph), np.flatnonzero(planted.graph.labels)
        for family, flagged, why in zip(
            planted.families[nodes], analysis.flags()[nodes], explain(analysis, nodes), strict=True
        ):
            for name in family, "all":
                counts[name, bool(flagged), why.reasons[0].kind == synthetic.FAMILIES[family].kind] += 1
    for name in *synthetic.FAMILIES, "all":
        (_, missed_right), (_, right) = table = np.array(
            [[counts[name, a, b] for b in (False, True)] for a in (False, True)]
        )
        of_all = f"{(missed_right + right) / table.sum():.1%} of {table.sum()} planted"
        print(f"{name}: {of_all}, {right / max(table[1].sum(), 1):.1%} of {table[1].sum()} flagged")


CHECKS = {
    check.__name__: check for check in (continual, invariance, stability, sampling, injected, reasons, logs)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("graphs")
    parser.add_argument("checks", nargs="*", metavar="CHECK", help=f"{', '.join(CHECKS)}; default: all")
    parser.add_argument("--model")
    given = parser.parse_args()
    if unknown := set(given.checks) - set(CHECKS):
        parser.error(f"no such check: {', '.join(unknown)}")
    for name in given.checks or CHECKS:
        print(f"\n{CHECKS[name].__doc__}")
        CHECKS[name](OwlEye.load(given.model), lambda graph: read_graph(f"{given.graphs}/{graph}.mat"))


if __name__ == "__main__":
    main()
