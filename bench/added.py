"""What an added labelled graph does for the next one, with the shipped model.

    python -m bench.added DATA

DATA has the folder real/ that docs/model-card.md lists.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from owleye import Graph, OwlEye, read_graph, synthetic
from owleye.evaluation import evaluate

Pairs = Iterator[tuple[str, Graph, Graph]]  # a title, the graph to add and the graph to score


def cards(logs: Path) -> Pairs:
    may, june = read_graph(logs / "cards_may"), logs / "cards_june"
    yield "cards of May, then of June", may, read_graph(june)
    start = pd.Timestamp("2018-06-15").timestamp()
    events, misuse = (
        table[table.time.between(start, start + 86_400, "left")]
        for table in (pd.read_parquet(june / f"{name}.parquet") for name in ("edges", "misuse"))
    )
    customers = events.source.drop_duplicates()
    nodes = pd.DataFrame({"id": customers, "label": customers.isin(misuse.source).astype(int)})
    yield "cards of May, then of 15 June", may, read_graph(events.reset_index(drop=True), nodes=nodes)


def new_kinds() -> Pairs:
    graph, log = synthetic.background(3000, features="table", seed=2), synthetic.background_log(2000, seed=1)
    for people, old, new in (
        (graph, "shifted", "ring"),
        (graph, "ring", "shifted"),
        (log, "mule", "structuring"),
    ):
        first, second = (
            synthetic.plant(people, [it], rate=0.03, seed=at) for at, it in enumerate((old, new))
        )
        yield f"planted `{old}`, then `{new}`", first.graph, second.graph


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    print("| added, then scored | AUPRC alone | with the added graph |")
    for title, first, second in *cards(parser.parse_args().data / "real" / "logs"), *new_kinds():
        figures = (evaluate(it, second).auprc for it in (OwlEye.load(), OwlEye.load().add_patterns(first)))
        print(f"| {title} | {' | '.join(f'{100 * each:.1f}' for each in figures)} |", flush=True)


if __name__ == "__main__":
    main()
