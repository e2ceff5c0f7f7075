"""What goes into the page, and how large it may grow."""

from dataclasses import replace

import numpy as np
import pytest

from owleye import OwlEye, synthetic
from owleye.explain import explain
from owleye.report import charts, heat, layout, write_report
from owleye.report.cases import Cases


def points(line):
    return np.array([point.split(",") for point in line.split()], float)


@pytest.mark.parametrize("threshold", [-np.inf, -1.0, 0.0, 0.3, 2.0, 99.0])
def test_the_histogram_counts_every_node_on_its_side_of_the_threshold(threshold):
    scores = np.r_[np.random.default_rng(0).normal(size=500), [0.3] * 40]
    bars = charts.distribution(scores, threshold).bars
    assert sum(bar.count for bar in bars) == 540
    assert sum(bar.count for bar in bars if bar.flagged) == (scores > threshold).sum()
    assert all(0 <= bar.left < bar.left + bar.width <= 100 and 0 < bar.height < 100 for bar in bars)


def test_curves_leave_out_unlabelled_and_known_nodes():
    labels, scores = np.array([0, 1, -1, 0, 1, 0]), np.array([9.0, 4, 3.5, 3, 2, 1])
    quality = charts.quality(labels, scores, np.arange(6) > 0)
    assert (quality.labelled, quality.anomalous, quality.metrics.auroc) == (4, 2, 0.75)
    assert points(quality.roc).tolist() == [[0, 100], [0, 50], [50, 50], [50, 0], [100, 0]]
    assert charts.quality(labels, scores, labels == 0) is None


@pytest.mark.parametrize("decimals", [0, 8])
def test_thinned_curves_keep_their_areas(decimals):
    rng = np.random.default_rng(0)
    labels = (rng.random(50_000) < 0.2).astype(int)
    quality = charts.quality(labels, (rng.normal(size=50_000) + labels).round(decimals), labels >= 0)
    for line, area in (quality.roc, quality.metrics.auroc), (quality.precision_recall, quality.metrics.auprc):
        x, y = points(line).T / 100
        assert len(x) <= 800
        assert abs(np.diff(x) @ (1 - (y[1:] + y[:-1]) / 2)) == pytest.approx(area, abs=0.002)


def test_a_drawing_has_exactly_the_links_among_its_nodes(graph, analysis):
    edges = set(zip(*(ends.tolist() for ends in graph.dgl.edges()), strict=True))
    for case in Cases(analysis, 0.05).node_cases(np.arange(0, 300, 10), 100):
        nodes = [int(node["id"]) for node in case["drawing"]["nodes"]]
        assert nodes[0] == int(case["row"]["id"]) and len(set(nodes)) == len(nodes)
        assert len(nodes) + case["drawing"]["left"] == 1 + sum(one == nodes[0] for one, _ in edges)
        drawn = {frozenset((nodes[it["from"]], nodes[it["to"]])) for it in case["drawing"]["arrows"]}
        assert drawn == {frozenset(pair) for pair in edges if set(pair) <= set(nodes)}


def test_the_arrows_of_a_busy_account_add_up_to_all_its_payments(log_analysis):
    table = log_analysis.graph.event_table()
    hub = table.target.mode()[0]
    (case,) = Cases(log_analysis, 0.05).node_cases(log_analysis.graph.locate([hub]), 20)
    own = table[(table.source == hub) | (table.target == hub)]
    arrows = [it["label"].replace(",", "").strip(")").split(" (") for it in case["drawing"]["arrows"]]
    assert len(case["drawing"]["nodes"]) <= 17 < case["neighbours"]["total"]
    assert sum(int((*it, 1)[1]) for it in arrows) == case["events"]["total"] == len(own)
    assert sum(float(it[0]) for it in arrows) == pytest.approx(own.amount.sum(), abs=len(arrows) / 2)
    assert len(case["events"]["sources"]) == 20


def test_a_cycle_is_drawn_round_and_a_fan_from_left_to_right():
    route = np.array([0, 3, 1, 4, 2])
    x, y = layout.in_circle(route, np.roll(route, -1), 5, centre=False)[route].T - 0.5
    assert np.degrees(np.arctan2(x, -y)) % 360 == pytest.approx([0, 72, 144, 216, 288])
    sources, targets = np.array([[3, 3, 0, 1], [0, 1, 2, 2]])
    assert layout.steps_downstream(sources, targets, 4).tolist() == [1, 1, 2, 0]
    assert layout.steps_downstream(route, np.roll(route, -1), 5) is None


def test_attention_cells_are_the_weights_that_made_the_score(paper_detector, graph):
    (explanation,) = explain(paper_detector.analyse(graph), [7])
    maps = [each for each in explanation.attention if each.channel == "attributes"]
    strips = heat.attention_strips(explanation)["Attributes, normal patterns"]
    for strip, each in zip(strips, maps, strict=True):
        pairs = each.attention[0::2] + each.attention[1::2]  # 100 patterns in 50 cells
        assert strip.cells == pytest.approx(
            pairs * each.similarity / sum(it.similarity for it in maps), abs=1e-6
        )


def test_many_large_dictionaries_are_summed_and_not_dropped(graph, tmp_path):
    large = synthetic.generate(2100, features="vectors", width=4, degree=4).graph
    detector = OwlEye("paper", width=2, patterns=2000, steps=0).fit(large)
    for number in range(30):
        detector.add_patterns(graph.subgraph(np.arange(20)), f"{number} " + "long " * 2000)
    analysis = detector.analyse(graph)
    for strips in heat.attention_strips(explain(analysis, [0])[0]).values():
        assert len(strips) == 8 and max(len(strip.cells) for strip in strips) <= 64
        assert sum(strip.share for strip in strips) == pytest.approx(1, abs=1e-4)
        assert sum(strip.patterns for strip in strips) == sum(
            map(len, analysis.scorers[0].zero_shot.dictionaries)
        )
    rows = heat.similarity_table(analysis.similarity()).rows
    assert (len(rows), rows[-1][0]) == (24, "9 others")
    assert sum(shares[0] for _, shares in rows) == pytest.approx(1)
    write_report(analysis, tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < 500_000


def test_long_column_names_do_not_swell_the_page_or_change_the_analysis(detector, graph, tmp_path):
    columns = tuple(np.random.default_rng(at).bytes(50_000).hex() for at in range(6))
    analysis = detector.analyse(replace(graph, columns=columns))
    write_report(analysis, tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < 600_000
    assert analysis.graph.columns == columns


def test_the_same_analysis_gives_the_same_bytes(analysis, tmp_path):
    for name in "ab":
        write_report(analysis, tmp_path / name, top=3)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize("options", [{"top": 0}, {"top": 2.5}, {"contamination": 0.9}])
def test_bad_options_leave_the_old_report(analysis, tmp_path, options):
    (path := tmp_path / "report.html").write_text("old")
    with pytest.raises(ValueError, match=next(iter(options))):
        write_report(analysis, path, **options)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
