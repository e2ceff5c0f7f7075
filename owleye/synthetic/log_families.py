"""The families of anomaly that are planted in logs. Each turns a group of accounts into one case."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from owleye import kinds
from owleye.synthetic.log_editing import LogEditor


def ring(editor: LogEditor, nodes: np.ndarray) -> None:
    """The members pay each other like amounts in a short time."""
    rng = editor.rng
    sources, targets = (each.ravel() for each in np.meshgrid(nodes, nodes))
    paying = (sources != targets) & (rng.random(len(sources)) < rng.uniform(0.3, 1.5))
    sources, targets = np.r_[sources[paying], nodes], np.r_[targets[paying], np.roll(nodes, 1)]
    chosen = np.arange(len(sources) - len(nodes) * (paying.mean() > 0.6))  # a sparse ring is held together
    chosen = np.tile(chosen, rng.choice([1, 1, 1, 2, 3]))
    start, length = editor.spell(0.0003, 0.15)
    times = start + length * rng.random(len(chosen))
    amounts = editor.like(editor.large_amount(), len(chosen))
    if amounts.min() > 5 * editor.typical:  # large ones stand out even if they are less alike
        amounts *= rng.lognormal(0, max(rng.uniform(-0.6, 0.3), 0), len(chosen))
    editor.add(sources[chosen], targets[chosen], times, amounts)


def cycle(editor: LogEditor, nodes: np.ndarray) -> None:
    """An amount goes round the members, once or more, and loses a fee at each step."""
    rng, amount = editor.rng, editor.large_amount()
    for _ in range(rng.choice([1, 1, 2, 3, 5]) + (amount < 5 * editor.typical)):
        start, length = editor.spell(0.0002 * len(nodes), 0.025 * len(nodes))
        times = start + length * np.cumsum(rng.dirichlet(np.full(len(nodes), 3.0)))
        amounts = amount * np.cumprod(editor.like(1, len(nodes)) ** 0.4)
        editor.add(nodes, np.roll(nodes, -1), times, amounts)


def mule(editor: LogEditor, nodes: np.ndarray) -> None:
    """Each member takes in several payments, and soon sends nearly all of them on."""
    rng = editor.rng
    collectors = rng.choice(editor.actors, rng.integers(1, 4))
    if rng.random() < 0.3:  # accounts opened for the job
        editor.remove(nodes, rng.uniform(0.7, 1))
    for node in nodes:
        count, (start, length) = int(editor.between(3, 40)), editor.spell(0.0005, 0.4)
        amounts = max(editor.large_amount(), 2 * editor.typical) * rng.lognormal(
            0, rng.uniform(0, 0.5), count
        )
        times, delay = start + length * rng.random(count), editor.between(0.0003, 0.015)
        editor.add(rng.choice(editor.actors, count), node, times, amounts)
        if length < 0.04 and rng.random() < 0.6:
            editor.add(node, collectors[0], times.max() + delay, amounts.sum() * rng.uniform(0.88, 1))
        else:
            later = times + rng.exponential(delay, count)
            editor.add(node, rng.choice(collectors, count), later, amounts * rng.uniform(0.88, 1, count))


def structuring(editor: LogEditor, nodes: np.ndarray) -> None:
    """Sums are split into many like payments: small ones, or ones just under a reporting limit."""
    rng = editor.rng
    amount = editor.typical * (editor.between(3, 200) if rng.random() < 0.6 else editor.between(0.02, 3))
    if not editor.pay_each_other:
        pairs = nodes, editor.usual_targets(len(nodes))
    elif rng.random() < 0.5:
        pairs = nodes[1:], np.full(len(nodes) - 1, nodes[0])
    else:
        pairs = nodes[:-1], nodes[1:]
    longest = 0.1 if amount > 3 * editor.typical else 0.01
    for source, target in zip(*pairs, strict=True):
        count, (start, length) = int(editor.between(4, 25)), editor.spell(0.0003, longest)
        editor.add(source, target, start + length * rng.random(count), editor.like(amount, count))


def fan(editor: LogEditor, nodes: np.ndarray) -> None:
    """Like amounts scatter from one member through the others and gather at another, or only gather."""
    rng, (start, length) = editor.rng, editor.spell(0.003, 0.05)
    amounts = editor.like(max(editor.large_amount(), 3 * editor.typical), len(nodes) - 2)
    times = start + length * rng.random(len(amounts))
    if rng.random() < 0.7:
        editor.add(nodes[0], nodes[2:], times, amounts)
    else:
        editor.add(nodes[1], nodes[0], times.max() + 2 * length, amounts.sum() * rng.uniform(0.9, 1))
    later = times + length * rng.random(len(amounts))
    editor.add(nodes[2:], nodes[1], later, amounts * rng.uniform(0.92, 1))


def takeover(editor: LogEditor, nodes: np.ndarray) -> None:
    """Someone else uses the account for a while: for far larger payments, or for a rush of them."""
    rng = editor.rng
    for node in nodes:
        own = editor.own_events(node)
        usual = np.abs(editor.values[own]) if len(own) > 2 else editor.typical * rng.lognormal(0, 0.3, 8)
        if rng.random() < 0.5:  # at the account's own pace
            start, length = editor.spell(0.03, 0.5)
            expected = min(len(own), 200) * length * rng.uniform(0.2, 1)
            count = max(int(rng.poisson(expected)), int(rng.integers(1, 4)))
            # The more its amounts vary, the further out these must be to be out of character.
            factor = editor.between(2, 12) * min(np.quantile(usual, 0.9) / max(np.median(usual), 1e-30), 10)
        else:
            start, length = editor.spell(0.00003, 0.02)
            count, factor = int(editor.between(4, 60)), editor.between(2, 200)
            if count > 12 and rng.random() < 0.2:  # a stolen card is tried with small amounts
                factor = editor.between(0.02, 1)
        alike = usual.mean() * rng.lognormal(0, max(rng.uniform(-0.2, 0.5), 0), count)
        amounts = factor * (rng.choice(usual, count) if rng.random() < 0.5 else alike)
        targets = (
            editor.usual_targets(count) if rng.random() < 0.7 else rng.choice(editor.usual_targets(2), count)
        )
        editor.add(node, targets, start + length * rng.random(count), amounts)


def review_burst(editor: LogEditor, nodes: np.ndarray) -> None:
    """The members act on the same few targets at the same times, with the same extreme rating."""
    rng = editor.rng
    if rng.random() < 0.4:  # accounts opened for the job
        editor.remove(nodes, 1)
    extreme = editor.values.max() if rng.random() < 0.6 else editor.values.min()
    turnout, together = rng.uniform(0.75, 1.3), editor.spell(0.0001, 0.02) if rng.random() < 0.5 else None
    pool = np.unique(editor.usual_targets(1000))
    for at, target in enumerate(rng.permutation(pool)[: rng.integers(3, 10)]):
        start, length = together or editor.spell(0.0001, 0.02)
        acting = nodes[(rng.random(len(nodes)) < turnout) | (at < 2)]
        value = extreme if editor.graded else editor.like(rng.choice(editor.values), len(acting))
        editor.add(acting, target, start + length * rng.random(len(acting)), value)


def shared_device(editor: LogEditor, nodes: np.ndarray) -> None:
    """The members all pay from one device."""
    rng, device = editor.rng, editor.rng.choice(editor.devices)
    for node in nodes:
        own = rng.choice(editor.own_events(node), rng.integers(1, 6))
        times, amounts = editor.times_of(own) + rng.exponential(0.05, len(own)), editor.values[own]
        for targets in device, editor.usual_targets(len(own)):
            editor.add(node, targets, times % 1, amounts)


@dataclass(frozen=True)
class LogFamily:
    plant: Callable[[LogEditor, np.ndarray], None]
    kind: str  # what an explanation should call it
    sizes: tuple[int, int]  # the fewest and the most members of a group
    fits: Callable[[LogEditor], bool]


def _transfers(editor: LogEditor) -> bool:
    return editor.pay_each_other


def _amounts(editor: LogEditor) -> bool:
    return bool(editor.events.values) and not editor.graded


LOG_FAMILIES = {
    family.plant.__name__: family
    for family in (
        LogFamily(ring, kinds.RING, (4, 16), _transfers),
        LogFamily(cycle, kinds.CYCLE, (3, 8), lambda it: _transfers(it) and _amounts(it)),
        LogFamily(mule, kinds.PASS_THROUGH, (2, 6), lambda it: _transfers(it) and _amounts(it)),
        LogFamily(structuring, kinds.STRUCTURING, (2, 10), lambda it: not it.graded),
        LogFamily(fan, kinds.FAN, (6, 16), lambda it: _transfers(it) and _amounts(it)),
        LogFamily(takeover, kinds.TAKEOVER, (1, 1), _amounts),
        LogFamily(review_burst, kinds.LOCKSTEP, (5, 40), lambda it: it.events.times is not None),
        LogFamily(shared_device, kinds.SHARED_DEVICE, (6, 20), lambda it: len(it.devices) > 0),
    )
}
