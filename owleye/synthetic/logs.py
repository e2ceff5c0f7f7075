"""Logs with no anomalies. The seed picks their traits, so that no two have the same idea of normal."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from owleye.data.events import Events
from owleye.data.graph import Graph
from owleye.synthetic.layouts import Population

DAY = 86_400
START = 1_767_225_600  # the first second of 2026


@dataclass(frozen=True, eq=False)
class Habits:
    """When each account is active, and how much it spends. Times are shares of the period."""

    rng: np.random.Generator
    days: int
    first: np.ndarray  # [accounts]
    last: np.ndarray
    size: np.ndarray  # [accounts] its typical amount
    noise: np.ndarray  # [accounts] the spread of its amounts
    bounded: bool  # amounts have no long tail

    @classmethod
    def draw(cls, accounts: int, rng: np.random.Generator) -> "Habits":
        passing = rng.random(accounts) < max(rng.uniform(-0.8, 1), 0)
        length = np.where(passing, np.exp(rng.uniform(rng.uniform(-5, -1), 0, accounts)), 1)
        first = rng.random(accounts) * (1 - length)
        bounded, noise = rng.random() < 0.35, rng.choice([0, 1, 1, 1, 1, 1]) * np.exp(rng.uniform(-1.4, 0.5))
        if bounded:
            size = 100 * rng.uniform(rng.uniform(0.02, 0.5), 1, accounts)
        else:
            size = 50 * rng.lognormal(0, max(rng.uniform(-0.4, 1.4), 0.4 * (noise == 0)), accounts)
        spreads = noise * rng.lognormal(0, max(rng.uniform(-0.3, 0.4), 0), accounts)
        return cls(rng, int(rng.integers(28, 200)), first, first + length, size, spreads, bounded)

    def times(self, accounts: np.ndarray) -> np.ndarray:
        return self.rng.uniform(self.first[accounts], self.last[accounts])

    def amounts(self, accounts: np.ndarray) -> np.ndarray:
        draws, noise = self.rng.normal(size=len(accounts)), self.noise[accounts]
        if self.bounded:
            return self.size[accounts] * np.abs(1 + draws * np.minimum(noise, 0.6))
        return self.size[accounts] * np.exp(draws * noise)


# Each part of a log is a [4, events] array of sources, targets, times and values.
def stack_events(*columns: np.ndarray | float) -> np.ndarray:
    return np.stack([column.ravel() for column in np.broadcast_arrays(*columns)]).astype(np.float64)


def _regulars(sources: np.ndarray, targets: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`targets`, with a share replaced by one of the first few of the same source. `sources` ascend."""
    first, end = np.searchsorted(sources, sources), np.searchsorted(sources, sources, "right")
    usual = first + np.minimum(rng.geometric(rng.uniform(0.1, 0.7), len(sources)), end - first) - 1
    return np.where(rng.random(len(sources)) < rng.uniform(-0.7, 0.95), targets[usual], targets)


def _with_sessions(part: np.ndarray, habits: Habits) -> np.ndarray:
    """In some logs, an event is often soon followed by more from the same account."""
    rng = habits.rng
    if rng.random() < 0.6:
        return part
    more = part[
        :, np.repeat(np.arange(part.shape[1]), rng.geometric(rng.uniform(0.4, 0.97), part.shape[1]) - 1)
    ]
    count = more.shape[1]
    more[1] = np.where(rng.random(count) < rng.random(), more[1], rng.choice(part[1], count))
    more[2] += rng.exponential(10 ** rng.uniform(-4.5, -2), count)
    more[3] = habits.amounts(more[0].astype(int))
    return np.hstack([part, more])


def _recurring(
    sources: np.ndarray, targets: np.ndarray, phases: np.ndarray, amounts: np.ndarray, habits: Habits
) -> np.ndarray:
    period = min(habits.rng.choice([14, 30, 30]) / habits.days, 0.34)
    times = (phases[:, None] + np.arange(int(1 / period) + 1)) * period
    times = times + max(habits.rng.uniform(-0.5, 0.5), 0) ** 2 * habits.rng.random(times.shape) / habits.days
    wobble = 1 + habits.rng.choice([0, 0.03]) * habits.rng.normal(size=times.shape)
    return stack_events(sources[:, None], targets[:, None], times, amounts[:, None] * wobble)


def _popular(nodes: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    weights = np.arange(1.0, len(nodes) + 1) ** -max(rng.uniform(-0.3, 1.2), 0)
    return rng.choice(nodes, count, p=weights / weights.sum())


def _active(people: Population, events: int, rng: np.random.Generator) -> np.ndarray:
    """The source of each event, ascending. Every account has one at least."""
    accounts = len(people.activity)
    return np.sort(np.r_[np.arange(accounts), people.anyone(max(events - accounts, 0), rng)])


def payments(accounts: int, events: int, rng: np.random.Generator) -> Graph:
    """Accounts that pay each other, with honest hubs, payrolls, rents, refunds and busy merchants."""
    people, habits = Population.draw(accounts, rng), Habits.draw(accounts, rng)

    def anyone(count: int) -> np.ndarray:
        return rng.integers(accounts, size=count)

    sources = _active(people, int(events * 0.7), rng)
    targets = people.partners(sources, rng) if rng.random() < 0.6 else anyone(len(sources))
    everyday = stack_events(
        sources, _regulars(sources, targets, rng), habits.times(sources), habits.amounts(sources)
    )
    parts = [_with_sessions(everyday, habits)]
    if rng.random() < 0.8:  # hubs, such as insurers, pay anyone
        hubs = _popular(anyone(int(rng.integers(2, 16))), int(events * rng.uniform(0.03, 0.25)), rng)
        parts.append(stack_events(hubs, anyone(len(hubs)), rng.random(len(hubs)), habits.amounts(hubs)))
    if rng.random() < 0.7:  # merchants, some with one price, who pass their takings on
        merchants, buyers = (
            anyone(accounts // 60 + 1),
            _active(people, int(events * rng.uniform(0.1, 0.6)), rng),
        )
        shops = _popular(merchants, len(buyers), rng)
        prices = np.where((rng.random(accounts) < 0.25)[shops], habits.size[shops], habits.amounts(buyers))
        parts.append(stack_events(buyers, shops, habits.times(buyers), prices))
        if rng.random() < 0.5:
            takings = np.bincount(shops, prices, accounts)[merchants] * 20 / habits.days
            parts.append(
                _recurring(merchants, anyone(len(merchants)), rng.random(len(merchants)), takings, habits)
            )
    if rng.random() < 0.6:  # payrolls, and the rent that follows
        staff = rng.permutation(accounts)[: int(min(accounts, events / 5) * rng.uniform(0.1, 0.8))]
        employers = _popular(anyone(len(staff) // int(rng.integers(10, 80)) + 1), len(staff), rng)
        paydays = rng.random(accounts)[employers]
        wages = (
            np.median(habits.size) * rng.uniform(3, 50) * rng.lognormal(0, rng.uniform(0.1, 0.5), len(staff))
        )
        parts.append(_recurring(employers, staff, paydays, wages, habits))
        rents, tenants = wages * rng.uniform(0.2, 0.6, len(staff)), rng.random(len(staff)) < rng.random()
        due = paydays + rng.uniform(0, 0.2, len(staff))
        parts.append(_recurring(staff[tenants], anyone(tenants.sum()), due[tenants], rents[tenants], habits))
    if rng.random() < 0.5:  # refunds and favours returned
        back = everyday[:, rng.random(everyday.shape[1]) < 10 ** rng.uniform(-2, -0.1)]
        delays = rng.exponential(10 ** rng.uniform(-3.5, -1), back.shape[1])
        amounts = back[3] if rng.random() < 0.5 else habits.amounts(back[1].astype(int))
        parts.append(stack_events(back[1], back[0], back[2] + delays, amounts))
    whole = np.hstack(parts)
    return _graph(whole[:, whole[0] != whole[1]], "amount", {"account": accounts}, habits)


def cards(accounts: int, events: int, rng: np.random.Generator) -> Graph:
    """Customers who pay merchants. In some logs they also pay each other, or a payment names a device."""
    people, habits = Population.draw(accounts, rng), Habits.draw(accounts, rng)
    counts = {"customer": accounts, "merchant": int(accounts * 10 ** rng.uniform(-1.5, 0.3)) + 5}
    sources = _active(people, events, rng)
    shops = _popular(np.arange(counts["merchant"]), len(sources), rng)
    if rng.random() < 0.5:  # neighbours use the same few shops, and often on the same day
        nearby = sources * counts["merchant"] // accounts + rng.integers(
            rng.integers(5, 100), size=len(sources)
        )
        shops = np.where(rng.random(len(shops)) < rng.uniform(0.6, 1.3), nearby % counts["merchant"], shops)
    shops = _regulars(sources, shops, rng)
    prices = rng.lognormal(0, max(rng.uniform(-0.7, 0.7), 0), counts["merchant"])
    part = stack_events(
        sources, accounts + shops, habits.times(sources), habits.amounts(sources) * prices[shops]
    )
    part = _with_sessions(part, habits)
    part = part[:, part[2] < 1]
    transfers = part[:, rng.random(part.shape[1]) < 10 ** rng.uniform(-3.3, -1)]
    transfers[1] = (transfers[0] + rng.integers(1, accounts, transfers.shape[1])) % accounts
    if rng.random() < 0.3:
        owners = np.where(
            rng.random(accounts) < rng.uniform(0, 0.2), np.arange(accounts) // 2 * 2, np.arange(accounts)
        )
        second = rng.random(part.shape[1]) < rng.uniform(-0.1, 0.2)
        used, which = np.unique(2 * owners[part[0].astype(int)] + second, return_inverse=True)
        part = np.hstack([part, stack_events(part[0], sum(counts.values()) + which, part[2], part[3])])
        counts["device"] = len(used)
    if rng.random() < 0.4:
        part = np.hstack([part, transfers])
    return _graph(part, "amount", counts, habits)


def reviews(accounts: int, events: int, rng: np.random.Generator) -> Graph:
    """Users who give products 1 to 5 stars. Some products get most of theirs just after their launch."""
    people, habits = Population.draw(accounts, rng), Habits.draw(accounts, rng)
    products = int(accounts * 10 ** rng.uniform(-1.7, -0.2)) + 8
    sources = _active(people, events, rng)
    rated = _popular(np.arange(products), len(sources), rng)
    launched = (rng.random(products) < rng.uniform(-0.2, 0.4))[rated] & (rng.random(len(rated)) < 0.6)
    rush = rng.random(products)[rated] + rng.exponential(rng.uniform(0.03, 0.2), len(rated))
    stars = rng.normal(3.9, 0.6, products)[rated] + rng.normal(0, rng.uniform(0.5, 1.2), len(rated))
    part = stack_events(
        sources, accounts + rated, np.where(launched, rush, habits.times(sources)), stars.round().clip(1, 5)
    )
    once = np.unique(sources * products + rated, return_index=True)[1]
    return _graph(part[:, once], "rating", {"user": accounts, "product": products}, habits)


def _graph(part: np.ndarray, value: str, counts: dict[str, int], habits: Habits) -> Graph:
    part = part[:, part[2] < 1]
    sources, targets, times, values = part[:, np.argsort(part[2], kind="stable")]
    seconds = START + np.floor(times * habits.days * DAY)
    events = Events(sources, targets, seconds, {value: np.maximum(values.round(2), 0.01)})
    ids = [f"{name}-{number}" for name, count in counts.items() for number in range(count)]
    types = np.repeat(np.arange(len(counts)), list(counts.values())) if len(counts) > 1 else None
    names = tuple(counts) if len(counts) > 1 else ()
    return Graph.from_events(events, len(ids), ids=ids, types=types, type_names=names, name="synthetic log")


LOG_LAYOUTS: dict[str, Callable[[int, int, np.random.Generator], Graph]] = {
    layout.__name__: layout for layout in (payments, cards, reviews)
}
