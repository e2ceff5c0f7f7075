"""Each statistic of the events against its definition, worked out by loops over all of them."""

import math
from collections import Counter, namedtuple
from dataclasses import replace
from itertools import islice
from statistics import fmean, median, pstdev

import numpy as np
import pytest

from owleye import Events, Graph
from owleye.statistics.catalogue import BLOCK_OF, BLOCKS, reads_events
from owleye.statistics.event_lists import Log
from owleye.statistics.measuring import Measurement, log_statistics
from owleye.statistics.profile import Profiler
from owleye.statistics.settings import ProfileSettings

NODES = 11  # the last has no event
UNBOUNDED = ProfileSettings(
    burst_window=0.1414, flow_window=0.2577, max_candidates=999, max_like_events=999, cycle_budget=10**9
)
Event = namedtuple("Event", "at source target time amount level")
NAN = math.nan


def level(amount):
    return math.asinh(100 * amount) - math.asinh(100)


def most(values, default=NAN):
    return max(values, default=default)


def mean(values):
    values = list(values)
    return fmean(values) if values else NAN


def log(value):
    return math.log(value) if value > 0 else NAN


def drawn(seed):
    rng = np.random.default_rng(seed)
    sources, targets = rng.integers(NODES - 1, size=(2, 70))
    times = rng.integers(30, size=70) if seed % 2 else rng.random(70)  # with and without ties
    values = rng.choice([10, 10.1, 11, 12.5, 50, 400], 70) * rng.choice([1, 1.001], 70)
    span, typical = np.ptp(np.quantile(times, [0.01, 0.99])), np.median(values)
    rows = zip(sources, targets, times / span, values / typical, strict=True)
    events = [Event(at, *row, level(row[3])) for at, row in enumerate(rows)]
    return Events(sources, targets, times, {"v": values}), events


def one_side(node, events):
    """The statistics of what `node` sends. Those of what it receives come from the reversed events."""
    own = sorted((e for e in events if e.source == node), key=lambda e: (e.time, e.target, e.amount))
    times, levels, counts = (
        [e.time for e in own],
        sorted(e.level for e in own),
        Counter(e.target for e in own),
    )
    found = {"events": math.log1p(len(own)), "counterparts": math.log1p(len(counts))}
    if not own:
        return found
    several, middle, lifetime = 1 if len(own) > 1 else NAN, median(levels), times[-1] - times[0]
    popularity = {e.target: math.log(len({o.source for o in events if o.target == e.target})) for e in events}
    excess = [e.level - mean(o.level for o in events if o.target == e.target and o is not e) for e in own]
    excess = [each for each in excess if not math.isnan(each)]
    gaps = [math.log(gap + 1e-5) for gap in np.diff(times)]
    short, long = (
        [[o for o in own[at:] if o.time - e.time <= window] for at, e in enumerate(own)]
        for window in (UNBOUNDED.burst_window, UNBOUNDED.flow_window)
    )
    burst = most(map(len, short))
    alike = [sum(abs(o.level - run[0].level) <= UNBOUNDED.similar_value for o in run) for run in short]
    surge = most(sum(max(e.level - middle, 0) ** 2 for e in run) for run in long)
    splits = [([e.level for e in run], [e.level for e in own if e not in run]) for run in short]
    shifts = [(mean(a) - mean(b)) * (len(a) * len(b) / len(own)) ** 0.5 for a, b in splits if b]
    top = most(popularity[e.target] for e in own)
    return found | {
        "repeats": math.log(most(counts.values())),
        "popularity": mean(popularity[e.target] for e in own),
        "shared": math.asinh((top - mean(popularity.values())) / (pstdev(popularity.values()) + 0.1)),
        "total": level(sum(e.amount for e in own)),
        "level": mean(levels),
        "spread": pstdev(levels) * several,
        "largest": levels[-1],
        "peak": (levels[-1] - middle) * several,
        "second_peak": levels[-2] - middle if len(own) > 3 else NAN,
        "dip": (middle - levels[0]) * several,
        "relative_level": mean(excess),
        "relative_peak": most(excess),
        "relative_dip": most(-each for each in excess),
        "like_values": log(most(sum(0 <= b - a <= UNBOUNDED.same_value for b in levels) for a in levels)),
        "lifetime": math.log(lifetime + UNBOUNDED.burst_window),
        "shortest_gap": min(gaps, default=NAN),
        "typical_gap": mean(gaps),
        "burst_excess": log(burst / (1 + (len(own) - burst) / (1 + lifetime / UNBOUNDED.burst_window))),
        "fan": log(most(len({e.target for e in run}) for run in short)),
        "pair_burst": log(most(most(Counter(e.target for e in run).values()) for run in short)),
        "surge_share": surge / (1 + sum(max(each - middle, 0) ** 2 for each in levels)),
        "shift": math.asinh(most(shifts)),
        "like_burst": log(most(alike)),
        "like_burst_level": most(e.level for e, n in zip(own, alike, strict=True) if n == max(alike) > 1),
    }


def follows(one, other, tolerance):
    soon = 0 <= other.time - one.time <= UNBOUNDED.flow_window
    return one.target == other.source and soon and abs(one.level - other.level) <= tolerance


def cycles(events, longest, tolerance):
    paths, closed = [[e] for e in events], []
    for _ in range(longest - 1):
        paths = [[*path, e] for path in paths for e in events if follows(path[-1], e, tolerance)]
        closed += [path for path in paths if path[-1].target == path[0].source and len(path) > 2]
        paths = [path for path in paths if path[-1].target not in [e.source for e in path]]
    return list({frozenset(path): path for path in closed}.values())  # simultaneous events may start anywhere


def parallel(node, events, tolerance):
    paths = {(a.source, a.target, b.target) for a in events for b in events if follows(a, b, tolerance)}
    paths = {path for path in paths if path[0] != path[2]}
    middles = Counter((first, last) for first, _, last in paths)
    return math.log(most((middles[path[0], path[2]] for path in paths if node in path), 1))


def passed_on(received, sent):
    left, total = {e: e.amount for e in sorted(received, key=lambda e: e.time)}, 0
    for out in sorted(sent, key=lambda e: e.time):
        wanted = out.amount
        for e in left:
            taken = min(wanted, left[e]) * follows(e, out, math.inf)
            left[e], wanted, total = left[e] - taken, wanted - taken, total + taken
    return total


def through(node, events, plain_cycles, like_cycles):
    sent, received = [e for e in events if e.source == node], [e for e in events if e.target == node]
    targets, sources = {e.target for e in sent}, {e.source for e in received}
    came, went, passed = (
        sum(e.amount for e in received),
        sum(e.amount for e in sent),
        passed_on(received, sent),
    )
    own_cycles = [path for path in like_cycles if node in [e.source for e in path]]
    window = UNBOUNDED.burst_window
    near = {e: [o for o in events if o.target == e.target and abs(o.time - e.time) <= window] for e in sent}
    shared = Counter(v for v, _ in {(o.source, o.target) for e in sent for o in near[e] if o.source != node})
    crowding = []
    for e in sent:
        times = [o.time for o in events if o.target == e.target]
        expected = 1 + (len(times) - len(near[e])) * 2 * window / (max(times) - min(times) + 2 * window)
        crowding.append(math.log(len(near[e]) / expected))
    acts, gets = 1 if sent else NAN, 1 if received else NAN
    return {
        "reciprocity": len(targets & sources) / (len(targets | sources) or NAN),
        "cycles": math.log1p(sum(node in [e.source for e in path] for path in plain_cycles)),
        "balance": (level(went) - level(came)) * acts * gets,
        "pass_through": passed / (came or NAN),
        "passed_total": math.log1p(passed) * gets,
        "like_cycles": math.log1p(len(own_cycles)),
        "like_cycle_level": most(e.level for path in own_cycles for e in path),
        "like_scatter_gather": parallel(node, events, UNBOUNDED.similar_value),
        "lockstep": math.log1p(most(shared.values(), 0)) * acts,
        "lockstep_share": most(shared.values(), 0) / (len(targets) or NAN),
        "lockstep_partners": math.log1p(sum(count > 1 for count in shared.values())) * acts,
        "crowding": mean(crowding),
        "peak_crowding": most(crowding),
    }


def computed(events, nodes, settings):
    prepared = Log.of(events, nodes, True, "v")
    return dict(log_statistics(prepared, {block.name for block in BLOCKS}, [np.arange(nodes)], settings))


@pytest.mark.parametrize("seed", range(6))
def test_every_statistic_matches_brute_force(seed):
    given, events = drawn(seed)
    backwards = [e._replace(source=e.target, target=e.source) for e in events]
    apart = [e for e in events if e.source != e.target]
    loops = cycles(apart, 4, math.inf), cycles(apart, 8, UNBOUNDED.similar_value)
    assert loops[0]
    expected = [
        {f"out_{name}": value for name, value in one_side(node, events).items()}
        | {f"in_{name}": value for name, value in one_side(node, backwards).items()}
        | through(node, apart, *loops)
        for node in range(NODES)
    ]
    found = computed(given, NODES, UNBOUNDED)
    assert set(found) == set(expected[0]) == set(filter(reads_events, BLOCK_OF))
    for name, values in found.items():
        np.testing.assert_allclose(
            values, [each.get(name, NAN) for each in expected], atol=1e-9, err_msg=name
        )


def test_a_cycle_counts_only_in_time_order_and_with_like_values():
    def like_cycles(times, values):
        events = Events([0, 1, 2, 3, 4, 5], [1, 2, 3, 4, 0, 6], [*times, 1000], {"v": [*values, 1]})
        return np.expm1(computed(events, 7, ProfileSettings())["like_cycles"]).round().tolist()

    assert like_cycles([1, 2, 3, 4, 5], [100, 98, 96, 94, 92]) == [1, 1, 1, 1, 1, 0, 0]
    assert like_cycles([1, 1, 1, 1, 1], [100, 98, 96, 94, 92]) == [1, 1, 1, 1, 1, 0, 0]
    assert like_cycles([1, 1, 1, 1, 1], [70, 62, 100, 90, 80]) == [1, 1, 1, 1, 1, 0, 0]
    assert not any(like_cycles([5, 4, 3, 2, 1], [100, 98, 96, 94, 92]))
    assert not any(like_cycles([1, 2, 3, 4, 5], [100, 98, 9, 94, 92]))


def test_searches_stop_at_their_bounds_around_hubs():
    settings, count = ProfileSettings(), 5000
    spokes, hub, same = np.arange(1, count + 1), np.zeros(count, int), np.ones(2 * count)
    star = computed(
        Events(np.r_[spokes, spokes], np.r_[hub, hub + count + 1], same, {"v": same}), count + 2, settings
    )
    assert np.expm1(star["lockstep_partners"][spokes]).round().max() == 2 * settings.max_candidates
    assert np.exp(star["in_like_burst"][0]).round() == settings.max_like_events
    assert np.exp(star["in_fan"][0]).round() == count  # a sliding window needs no bound

    sources, targets = np.nonzero(1 - np.eye(40))
    clique = computed(Events(sources, targets, same[:1560], {"v": same[:1560]}), 40, settings)
    found = np.expm1(clique["like_cycles"]).sum()
    assert 0 < found <= 1560 * settings.cycle_budget * settings.max_like_cycle_length


@pytest.mark.parametrize("budget", [5, 30, 200])
def test_the_search_for_cycles_pays_one_for_each_event_that_may_follow(budget):
    rng, settings = np.random.default_rng(0), ProfileSettings(max_candidates=4, cycle_budget=budget)
    pairs = sorted({(a, b) for a, b in rng.integers(40, size=(200, 2)).tolist() if a != b})
    onward, expected = [[b for a, b in pairs if a == node][:4] for node in range(40)], np.zeros(40)

    def looked_at(path):
        for node in onward[path[-1]]:
            yield path, node
            if node not in path and len(path) < 4:
                yield from looked_at([*path, node])

    for pair in pairs:
        for path, node in islice(looked_at([*pair]), budget):
            expected[path] += node == path[0] == min(path) and len(path) > 2
    same = np.ones(len(pairs))
    found = computed(Events(*np.transpose(pairs), same, {"v": same}), 40, settings)["cycles"]
    assert expected.any()
    np.testing.assert_allclose(np.expm1(found), expected)


@pytest.mark.parametrize("wrong", [{"burst_window": -0.01}, {"flow_window": NAN}, {"max_candidates": 0}])
def test_settings_that_make_no_sense_are_refused(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        ProfileSettings(**wrong)


def test_ends_that_the_caller_has_since_put_out_of_range_are_refused():
    sources, targets = np.array([[0, 1, 2], [1, 2, 0]], np.int32)
    graph = Graph.from_events(Events(sources, targets, [1, 2, 3]), 3)
    sources += 10**6
    with pytest.raises(ValueError, match="out of range"):
        Profiler(("out_events",)).profiles(graph)


def test_every_block_yields_the_statistics_that_it_names():
    graph = Graph.from_events(drawn(0)[0], NODES, np.random.default_rng(0).random((NODES, 3)))
    for block in BLOCKS:
        names = {name for name, _ in Measurement(graph, ProfileSettings(), 0).run(block.phrases)}
        assert names >= set(block.phrases)
        assert {name for name in names if reads_events(name)} <= set(block.phrases)


def test_what_does_not_apply_is_missing_and_not_zero():
    events = drawn(0)[0]
    names = ("top_rarity", "out_pair_burst", "out_peak", "out_events")

    def missing(events, node):
        (profiles,) = Profiler(names).profiles(Graph.from_events(events, NODES))
        return profiles.rows([node])[0, : len(names)].isnan().tolist()

    assert missing(events, 0) == [True, False, False, False]
    assert missing(events, NODES - 1) == [True, True, True, False]
    assert missing(replace(events, times=None), 0) == [True, True, False, False]
    assert missing(replace(events, values={}), 0) == [True, False, True, False]


def test_an_event_with_a_gap_is_left_out_of_just_the_statistics_that_need_it():
    events = Events([0, 0, 0, 0, 1], [1, 2, 3, 4, 0], [0, 0, 0, NAN, 9], {"v": [1, NAN, 1, 8, 1]})
    measurement = Measurement(Graph.from_events(events, 5), ProfileSettings(), 0)
    found = {name: values[measurement.places[0]] for name, values in measurement.run(BLOCK_OF)}
    assert found["out_events"] == pytest.approx(math.log(5))
    assert found["out_fan"] == pytest.approx(math.log(3))
    assert found["out_total"] == pytest.approx(level(10))
    assert found["out_like_burst"] == pytest.approx(math.log(2))
