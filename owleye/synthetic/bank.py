"""The demo's log: the transfers of an imaginary bank, with a few cases of laundering."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from owleye.atomic import replacing
from owleye.data.graph import Graph
from owleye.synthetic import Planted, background_log
from owleye.synthetic.log_editing import LogEditor

ACCOUNTS = 3000


def bank(seed: int) -> Planted:
    """Always the same bank and the same schemes; the seed picks who runs them, and when."""
    ids = np.array([f"ACC-{number:04d}" for number in range(ACCOUNTS)], dtype=object)
    editor = LogEditor(replace(background_log(ACCOUNTS, seed=0), ids=ids), np.random.default_rng(seed))
    waiting, families, groups = editor.rng.permutation(editor.actors), np.full(ACCOUNTS, "", object), []
    for scheme, size in (_ring, 5), (_cycle, 6), (_fan, 9), (_mule, 3):
        members, waiting = np.split(waiting, [size])
        scheme(editor, members, editor.rng.uniform(0.1, 0.8))
        families[members] = scheme.__name__.lstrip("_")
        groups.append(members)
    return Planted(editor.finish(families != ""), families, tuple(groups))


def _ring(editor: LogEditor, members: np.ndarray, start: float) -> None:
    """Payments just under a reporting limit, from each to each."""
    payers, payees = members[np.argwhere(~np.eye(len(members), dtype=bool)).T]
    editor.add(payers, payees, start + 0.01 * editor.rng.random(len(payers)), 9900)


def _cycle(editor: LogEditor, members: np.ndarray, start: float) -> None:
    steps = np.arange(len(members))
    editor.add(members, np.roll(members, -1), start + 0.004 * steps, 24_000 * 0.98**steps)


def _fan(editor: LogEditor, members: np.ndarray, start: float) -> None:
    times, amounts = (
        start + 0.003 * editor.rng.random(len(members) - 2),
        editor.rng.uniform(4700, 4990, len(members) - 2),
    )
    editor.add(members[0], members[2:], times, amounts.round(-1))
    editor.add(members[2:], members[1], times + 0.008, amounts.round(-1) - 150)


def _mule(editor: LogEditor, members: np.ndarray, start: float) -> None:
    collector = editor.rng.choice(editor.actors)
    for at, mule in enumerate(members):
        times, amounts = start + 0.03 * at + 0.01 * editor.rng.random(5), editor.rng.uniform(700, 1100, 5)
        editor.add(editor.rng.choice(editor.actors, 5), mule, times, amounts)
        editor.add(mule, collector, times.max() + 0.002, 0.95 * amounts.sum())


def write_transfers(graph: Graph, path: Path) -> None:
    """As a bank would export them, with no labels."""
    table = graph.event_table().rename(columns={"source": "payer", "target": "payee"})
    table["time"] = pd.to_datetime(table["time"], unit="s")
    with replacing(path) as temporary:
        table[["payer", "payee", "amount", "time"]].to_csv(temporary, index=False)
