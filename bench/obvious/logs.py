"""Logs with honest hubs, and fraud that is plain to the eye."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from owleye import Graph, read_graph

Score = Callable[[Graph], np.ndarray]
Fraud = tuple[np.ndarray, pd.DataFrame]  # the accounts to be found, and the events

HOUR, DAY, START = 3600, 86_400, 1.77e9


def events(*columns: Any) -> pd.DataFrame:
    values = (each.ravel() for each in np.broadcast_arrays(*columns))
    return pd.DataFrame(dict(zip(("payer", "payee", "amount", "time"), values, strict=True)))


def honest_payments(background: str, accounts: int, days: int, rng: Generator) -> pd.DataFrame:
    """The lowest-numbered accounts are the hubs."""
    count = int(accounts * rng.uniform(3, 20))
    payers, payees = rng.integers(accounts, size=(2, count))
    amounts = rng.lognormal(4, rng.uniform(0.5, 1.2), count)
    if background == "hubs":
        for ends, first in (payers, 0), (payees, 4):
            busy = rng.random(count) < rng.uniform(0.1, 0.4)
            ends[busy] = first + rng.integers(8, size=busy.sum())
    elif background == "power law":
        weights = np.arange(1.0, accounts + 1) ** -rng.uniform(0.6, 1.1)
        payees = rng.choice(accounts, count, p=weights / weights.sum())
        payers = rng.choice(accounts, count, p=weights**0.7 / (weights**0.7).sum())
    else:  # habits: friends, shops, own sizes, and salaries
        payees = np.where(
            rng.random(count) < 0.5, (payers + rng.integers(1, 5, count)) % accounts, payees % 15
        )
        amounts = rng.lognormal(3.5, 0.7, accounts)[payers] * rng.lognormal(0, 0.5, count)
    parts = [events(payers, payees, amounts, rng.uniform(0, days * DAY, count))]
    if background == "habits":
        staff = np.arange(accounts // 2, accounts)
        paydays = np.arange(5, days, 30)[:, None] * DAY + rng.uniform(0, HOUR, len(staff))
        parts.append(events(15 + staff % 5, staff, rng.normal(2500, 400, len(staff)), paydays))
    return pd.concat(parts).query("payer != payee")


def ring(members: np.ndarray, others: np.ndarray, rng: Generator) -> Fraud:
    members = members[: rng.integers(4, 13)]
    pairs = np.tile(members[np.array(np.nonzero(1 - np.eye(len(members))))], rng.integers(1, 3))
    count = pairs.shape[1]
    amounts = rng.choice([900, 4900, 9900]) * rng.uniform(rng.choice([0.5, 0.9, 1]), 1, count)
    return members, events(*pairs, amounts, rng.uniform(0, rng.choice([2, 12, 72]) * HOUR, count))


def cycle(members: np.ndarray, others: np.ndarray, rng: Generator) -> Fraud:
    members = members[: rng.integers(3, 9)]
    route = np.tile(members, rng.choice([1, 1, 3]))
    amounts = rng.choice([5000, 20_000, 50_000]) * rng.choice([1, 0.99, 0.97]) ** np.arange(len(route))
    return members, events(
        route, np.roll(route, -1), amounts, np.arange(len(route)) * rng.uniform(0.2, 6) * HOUR
    )


def mule(members: np.ndarray, others: np.ndarray, rng: Generator) -> Fraud:
    count, length = rng.integers(6, 31), rng.choice([2, 12, 48]) * HOUR
    amounts, times = rng.choice([500, 2000, 9000]) * rng.uniform(0.7, 1, count), rng.uniform(0, length, count)
    came = events(others[:count], members[0], amounts, times)
    if rng.random() < 0.6:
        exits = others[-rng.integers(1, 4) :]
        went = events(members[0], exits, 0.97 * amounts.sum() / len(exits), length + HOUR)
    else:
        went = events(members[0], others[-1], 0.97 * amounts, times + HOUR)
    return members[:1], pd.concat([came, went])


def takeover(members: np.ndarray, others: np.ndarray, rng: Generator) -> Fraud:
    count = rng.integers(6, 41)
    amounts = rng.choice([1500, 5000]) * rng.uniform(0.5, 1.5, count)
    payees = rng.choice(others[: rng.choice([3, 40, 40])], count)
    return members[:1], events(members[0], payees, amounts, rng.uniform(0, rng.choice([1, 6]) * HOUR, count))


def payments(
    fraud: Callable[..., Fraud], background: str, accounts: int, seed: int
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """A log, the accounts to be found, and all that take part in the fraud's events."""
    rng = np.random.default_rng([seed, accounts])
    days = rng.choice([30, 90, 365])
    honest = honest_payments(background, accounts, days, rng)
    ordinary = rng.permutation(np.arange(accounts // 5, accounts))
    members, planted = fraud(ordinary[:20], ordinary[20:], rng)
    log = pd.concat([honest, planted.assign(time=planted.time + rng.uniform(0.1, 0.8) * days * DAY)])
    log = log.assign(amount=log.amount.round(2), time=START + log.time.round())
    return log, members, np.unique(planted[["payer", "payee"]])


def review_burst(users: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Reviews, of popular products and by prolific users too, and the users who rate in lockstep."""
    rng = np.random.default_rng([seed, users])
    products, count, days = (
        users // rng.choice([4, 10, 20]),
        users * rng.integers(3, 10),
        rng.choice([90, 365]),
    )
    authors, rated = (
        rng.choice(len(weights), count, p=weights / weights.sum())
        for weights in (np.arange(1.0, size + 1) ** -rng.uniform(0, 0.9) for size in (users, products))
    )
    stars = rng.choice(5, count, p=[0.08, 0.08, 0.17, 0.32, 0.35]) + 1
    honest = events(authors, rated, stars, rng.uniform(0, days * DAY, count)).drop_duplicates(
        ["payer", "payee"]
    )
    members = rng.choice([users // 5, users]) + rng.permutation(users // 2)[: rng.integers(8, 41)]
    targets = rng.permutation(products)[: rng.integers(3, 9)]
    times = days * DAY / 2 + rng.uniform(0, rng.choice([1, 6, 24]) * HOUR, (len(members), len(targets)))
    log = pd.concat([honest, events(members[:, None], targets, rng.choice([1, 5]), times)])
    log.columns = ["user", "product", "rating", "time"]
    return log.assign(product="p" + log["product"].astype(str), time=START + log.time.round()), members


FRAUDS, BACKGROUNDS = (ring, cycle, mule, takeover), ("hubs", "power law", "habits")


def honest_above(score: Score, log: pd.DataFrame, members: np.ndarray, involved: np.ndarray) -> int:
    """How many nodes that take no part in the fraud outrank one of its members."""
    graph = read_graph(log)
    scores = score(graph)
    return int((np.delete(scores, graph.locate(involved)) > scores[graph.locate(members)].min()).sum())


def share_on_top(score: Score, seed: int) -> float:
    """The share of 36 logs in which the fraud outranks every honest account."""
    cases = product(FRAUDS, BACKGROUNDS, (400, 1000, 2500))
    return float(np.mean([not honest_above(score, *payments(*case, 100 + seed)) for case in cases]))
