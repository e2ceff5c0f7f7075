"""What a group did, in a sentence. Each figure is counted from its own events or links."""

import numpy as np

from owleye import kinds
from owleye.groups.suspects import MULES, RUNS
from owleye.tracing.tracer import distinct_pairs
from owleye.tracing.words import EventWords
from owleye.wording import NodeWords, number, share


def of_events(words: EventWords, kind: str, members: np.ndarray, events: np.ndarray) -> str:
    nodes, log = words.nodes, words.log
    sources, targets = log.events.sources[events], log.events.targets[events]
    if kind == MULES:
        receipts, onward = ~np.isin(sources, members), ~np.isin(targets, members)
        came, went = (words.total(events[it]) or words.count(events[it]) for it in (receipts, onward))
        received = f"{nodes.count(members)} received {came} from {nodes.count(np.unique(sources[receipts]))}"
        return f"{received}, and soon sent {went} on to {nodes.few(np.unique(targets[onward]))}"
    actors, used, everyone = nodes.count(np.unique(sources)), np.unique(targets), log.index.ends(events)
    # A hub, a cleared node or a member of another group may take part.
    who = nodes.count(everyone) + f", {len(members):,} of them members," * (len(everyone) > len(members))
    openings = {
        kinds.CYCLE: f"{who} {words.paid} each other in a circle",
        kinds.PASS_THROUGH: f"{who} {words.paid} each other along a chain",
        kinds.LOCKSTEP: f"{actors} acted on the same {nodes.count(used)} at the same times",
        RUNS: f"{actors} each {words.made} a quick run with nearly the same value",
        kinds.SHARED_DEVICE: f"{actors} all used {nodes.few(used)}",
    }
    is_fan = kind in (kinds.FAN_IN, kinds.FAN_OUT)
    opening = (
        _fan(words, sources, targets, kind)
        if is_fan
        else openings.get(kind, f"{who} {words.paid} each other")
    )
    total = words.total(events)
    usual = f"; a usual {words.noun} is {number(log.main[0].usual)}" if total else words.usually(log.main[0])
    what = words.described(events) + words.during(events) + f", {total} in all" * bool(total)
    return f"{opening}: {what}{usual if len(log.main) == 1 else ''}"


def _fan(words: EventWords, sources: np.ndarray, targets: np.ndarray, kind: str) -> str:
    nodes, (sources, targets) = words.nodes, distinct_pairs(sources, targets)
    giver, taker = (
        it[counts.argmax()]
        for it, counts in (np.unique(ends, return_counts=True) for ends in (sources, targets))
    )
    payers, payees = sources[targets == taker], targets[sources == giver]
    between = np.intersect1d(payers, payees)
    if len(between) > max(len(payers) / 2, len(payees) / 2, 1):
        scattered = f"{nodes.name(giver)} {words.paid} {nodes.count(between)}"
        text, told = f"{scattered}, which all {words.paid} {nodes.name(taker)}", 2 * len(between)
    elif kind == kinds.FAN_IN:
        text, told = f"{nodes.few(payers)} {words.paid} {nodes.name(taker)}", len(payers)
    else:
        text, told = f"{nodes.name(giver)} {words.paid} {nodes.few(payees)}", len(payees)
    return text if told == len(sources) else f"among {nodes.count(np.union1d(sources, targets))}, {text}"


def of_links(words: NodeWords, members: np.ndarray, shared: np.ndarray) -> str:
    graph, size = words.graph, len(members)
    if len(shared):
        return f"{words.count(members)} all use {words.few(shared)}"
    starts, within = graph.neighbours()[0], len(graph.links_among(members)[0])
    density, inside = within / (size * (size - 1)), within / (starts[members + 1] - starts[members]).sum()
    return (
        f"{words.count(members)}; {share(density)} of their pairs are linked, "
        f"and {share(inside)} of their links stay among them"
    )
