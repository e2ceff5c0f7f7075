"""How many true groups `Analysis.groups` finds.

    python -m bench.groups [DATA] [--seeds FIRST COUNT] [--model FILE]

A true group is matched if a returned one overlaps it with a Jaccard index of 0.7 or more. DATA has the folder
real/ that docs/model-card.md lists; with it, amlsim is measured too, by --model if that is given.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from owleye import Graph, OwlEye, read_graph, synthetic
from owleye.groups import Group
from owleye.groups.suspects import components

MATCH = 0.7
LAUNDERED = 100  # amlsim's ordinary transfers are all this large, and its laundering ones all under 20
LINKED = [
    "clique",
    "camouflaged_clique",
    "lockstep",
    "gang",
]  # the families of plain graphs that form a group


def matched(true: Sequence[np.ndarray], found: Sequence[Group]) -> list[bool]:
    sets = [set(group.indices.tolist()) for group in found]
    truths = (set(each.tolist()) for each in true)
    return [any(len(one & other) >= MATCH * len(one | other) for other in sets) for one in truths]


def logs(seeds: range) -> Iterator[synthetic.Planted]:
    for layout in synthetic.LOG_LAYOUTS:
        yield from (synthetic.generate_log(3000, layout=layout, rate=0.03, seed=seed) for seed in seeds)


def graphs(seeds: range) -> Iterator[synthetic.Planted]:
    for layout in synthetic.LAYOUTS:
        yield from (
            synthetic.generate(3000, layout=layout, families=LINKED, rate=0.03, seed=it) for it in seeds
        )


def print_planted(title: str, detector: OwlEye, sets: Iterator[synthetic.Planted]) -> None:
    hits, real = defaultdict(list), []
    for planted in sets:
        true, found = [it for it in planted.groups if len(it) > 1], detector.analyse(planted.graph).groups()
        for members, hit in zip(true, matched(true, found), strict=True):
            hits[planted.families[members[0]]].append(hit)
        real += [(planted.families[group.indices] != "").mean() >= 0.5 for group in found]
    for family, each in *sorted(hits.items()), ("all", np.concatenate([*hits.values()])):
        print(f"| {title} | {family} | {len(each):,} | {np.mean(each):.0%} |")
    print(
        f"{title}: {np.mean(real):.0%} of the {len(real):,} returned groups are mostly planted nodes",
        flush=True,
    )


def laundering_groups(graph: Graph) -> list[np.ndarray]:
    """The set names no groups, and ordinary transfers connect nearly all its labelled accounts."""
    assert graph.log is not None and graph.labels is not None
    sources, targets = graph.log.sources, graph.log.targets
    laundered = (
        (graph.labels[sources] == 1) & (graph.labels[targets] == 1) & (graph.log.values["amount"] < LAUNDERED)
    )
    return components(sources[laundered], targets[laundered])


def print_amlsim(detector: OwlEye, graph: Graph) -> None:
    true, analysis = laundering_groups(graph), detector.analyse(graph)
    for contamination in 0.05, 0.1:
        found = analysis.groups(contamination)
        hits, sizes = np.array(matched(true, found)), np.array([*map(len, true)])
        for fewest in 2, 3:
            chosen = hits[sizes >= fewest]
            print(
                f"| amlsim at {contamination:.0%} | {fewest} or more | {len(chosen)} | {chosen.mean():.0%} |"
            )
        members = np.concatenate([group.indices for group in found])
        print(f"amlsim: {graph.labels[members].mean():.0%} of the {len(members):,} members are labelled")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--seeds", type=int, nargs=2, default=(1000, 30))
    parser.add_argument("--model", type=Path)
    given = parser.parse_args()
    seeds = range(given.seeds[0], sum(given.seeds))
    print("| in | family or size | groups | matched |")
    print_planted("logs", OwlEye.load(), logs(seeds))
    print_planted("graphs", OwlEye.load(), graphs(seeds[::3]))
    if given.data:
        print_amlsim(OwlEye.load(given.model), read_graph(given.data / "real" / "logs" / "amlsim"))


if __name__ == "__main__":
    main()
