"""What the history does for a window, against no history and against the largest value.

    python -m bench.history DATA [--model FILE]

DATA has the folder real/ that docs/model-card.md lists.
"""

import argparse
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from owleye import Graph, OwlEye, as_graph, read_graph, synthetic
from owleye.synthetic.bank import ACCOUNTS, bank

DAY = 86_400


def card_days(folder: Path, first: str, last: str) -> Iterator[Graph]:
    """A customer is anomalous on the days on which the card was misused."""
    log, misuse = (pd.read_parquet(folder / f"{name}.parquet") for name in ("edges", "misuse"))
    for start in map(pd.Timestamp.timestamp, pd.date_range(first, last)):
        graph = read_graph(log, since=start, until=start + DAY)
        misused = pd.Series(graph.ids).isin(misuse.source[misuse.time.between(start, start + DAY, "left")])
        yield replace(graph, labels=np.where(graph.node_types() == "source", misused, -1))


def windows(folder: Path, bounds: Iterable[object]) -> Iterator[Graph]:
    """The labels are those of the whole log, so an account may have done no wrong in the window."""
    whole = read_graph(folder)
    return (as_graph(whole, since=since, until=until) for since, until in pairwise(bounds))


def demo() -> Iterator[Graph]:
    """The last two thirds of the demo's log. Accounts whose scheme ran before that have no label."""
    honest = synthetic.background_log(ACCOUNTS, seed=0).events.times
    for seed in range(5):
        whole = bank(seed).graph
        events, since = whole.events, np.quantile(honest, 1 / 3)
        planted = events.take(~np.isin(events.times, honest) & (events.times >= since))
        active = np.isin(np.arange(whole.num_nodes), np.r_[planted.sources, planted.targets])
        yield as_graph(
            replace(whole, labels=np.where((whole.labels == 1) & ~active, -1, whole.labels)), since=since
        )


def sets(logs: Path) -> dict[str, Iterator[Graph]]:
    return {
        "cards, 15 June": card_days(logs / "cards_june", "2018-06-15", "2018-06-15"),
        "cards, days from 8 June": card_days(logs / "cards_june", "2018-06-08", "2018-06-30"),
        "cards, 2 to 7 June": card_days(logs / "cards_june", "2018-06-02", "2018-06-07"),
        "cards, days from 8 May": card_days(logs / "cards_may", "2018-05-08", "2018-05-31"),
        "amlsim, 30 days": windows(logs / "amlsim", range(30, 151, 30)),
        "bitcoin_otc, quarters": windows(
            logs / "bitcoin_otc", pd.date_range("2012-01", "2014-07", freq="QS")
        ),
        "ethereum_phishing, months": windows(
            logs / "ethereum_phishing", pd.date_range("2017-10", "2018-07", freq="MS")
        ),
        "wikipedia, weeks": windows(logs / "wikipedia", range(7 * DAY, 29 * DAY, 7 * DAY)),
        "yelp_chi, quarters": windows(logs / "yelp_chi", pd.date_range("2011-01", "2012-04", freq="QS")),
        "the demo's planted cases": demo(),
    }


def auprcs(detector: OwlEye, graph: Graph) -> list[float]:
    largest, labelled = np.zeros(graph.num_nodes), graph.labels >= 0
    for values in graph.events.values.values():
        np.maximum.at(largest, graph.events.sources, values)
    scores = (
        detector.decision_function(graph),
        detector.decision_function(replace(graph, history=None)),
        largest,
    )
    return [100 * average_precision_score(graph.labels[labelled], each[labelled]) for each in scores]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path, help="default: the shipped model")
    arguments = parser.parse_args()
    detector = OwlEye.load(arguments.model)
    print("| log, window | windows | AUPRC with history | without | largest value sent |")
    for title, graphs in sets(arguments.data / "real" / "logs").items():
        found = [auprcs(detector, graph) for graph in graphs if (graph.labels == 1).any()]
        print(
            f"| {title} | {len(found)} | {' | '.join(f'{it:.1f}' for it in np.mean(found, 0))} |", flush=True
        )


if __name__ == "__main__":
    main()
