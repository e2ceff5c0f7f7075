"""What a group did, in a sentence. Each figure is counted from its own events or links."""

import numpy as np

from owleye import kinds
from owleye.tracing.tracer import distinct_pairs
from owleye.tracing.words import EventWords
from owleye.wording import NodeWords, share


def of_events(words: EventWords, kind: str, members: np.ndarray, events: np.ndarray) -> str:
    nodes, log = words.nodes, words.log
    sources, targets = log.events.sources[events], log.events.targets[events]
    who, total = nodes.count(members), words.total(events)
    what = words.described(events) + words.during(events) + f", {total} in all" * bool(total)
    what += words.usually(log.main[0]) if len(log.main) == 1 else ""
    receipts = ~np.isin(sources, members)
    if kind == kinds.PASS_THROUGH and receipts.any():
        came, went = (
            words.total(part) or words.count(part) for part in (events[receipts], events[~receipts])
        )
        senders, collectors = np.unique(sources[receipts]), np.unique(targets[~receipts])
        received = f"{who} received {came} from {nodes.count(senders)}"
        return f"{received}, and soon sent {went} on to {nodes.few(collectors)}"
    if kind in (kinds.FAN_IN, kinds.FAN_OUT):
        return f"{_fan(words, sources, targets, kind)}: {what}"
    if kind == kinds.LOCKSTEP and len(distinct_pairs(sources, targets)[0]) < 2 * len(members):
        return f"{who} each {words.made} a quick run with the same value: {what}"
    openings = {
        kinds.CYCLE: f"{who} {words.paid} each other in a circle",
        kinds.PASS_THROUGH: f"{who} {words.paid} each other along a chain",
        kinds.LOCKSTEP: f"{who} acted on the same {nodes.count(np.unique(targets))} at the same times",
        kinds.SHARED_DEVICE: f"{who} all used {nodes.few(np.unique(targets))}",
    }
    return f"{openings.get(kind, f'{who} {words.paid} each other')}: {what}"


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
    return (
        text
        if told == len(sources)
        else f"{text}, with more among all {nodes.count(np.union1d(sources, targets))}"
    )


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
