from dataclasses import replace

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot

from owleye import Graph, OwlEye, plots, synthetic


@pytest.fixture(scope="module")
def graphs():
    """The second is the first in other units, under a name that is not a valid formula."""
    graph = synthetic.generate(120, features="vectors", width=5, rate=0.1).graph
    return [graph, replace(graph, features=graph.features * 1000, name="$x^$")]


@pytest.fixture(scope="module")
def paper(graphs):
    return OwlEye("paper", width=8, patterns=20, steps=3).fit(graphs[0])


def displayed(figure):
    """Draw it as a notebook would."""
    settings = dict(matplotlib.rcParams.copy().find_all("^(?!backend)"))
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert pyplot.get_fignums() == []
    assert dict(matplotlib.rcParams.find_all("^(?!backend)")) == settings
    return figure


def test_attention_has_a_panel_for_each_reconstruction(graphs):
    (explanation,) = OwlEye.load().explain(graphs[0], [5], known={1: 1, 2: 0})
    *panels, _ = displayed(plots.attention(explanation)).axes
    assert len(panels) == 5
    assert panels[-1].get_yticklabels()[0].get_text().startswith("known nodes: anomalous")
    for axes in panels:
        assert sum(mesh.get_array().sum() for mesh in axes.collections) == pytest.approx(1, abs=1e-4)


def test_similarity_has_a_column_for_each_graph(paper, graphs):
    axes = displayed(plots.similarity(paper, graphs)).axes[0]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["synthetic", "this graph"]
    for column, graph in zip(axes.images[0].get_array().data.T, graphs, strict=True):
        values = np.array(list(paper.analyse(graph).similarity()["attributes, normal"].values()))
        assert column == pytest.approx(values / values.sum())


def test_loss_draws_each_step_of_each_detector(paper):
    (line,) = displayed(plots.loss(paper)).axes[0].lines
    assert line.get_xydata().tolist() == [[step + 1, paper.losses[step]] for step in range(3)]
    legend = plots.loss({"before": paper, "after": paper}).axes[0].get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["before", "after"]


def test_alignment_mixes_graphs_that_differ_only_in_units(paper, graphs):
    def mixed(axes):
        one, other = (dots.get_offsets().data for dots in axes.collections)
        distances = np.linalg.norm(one[:, None] - np.vstack([one, other]), axis=2)
        return (distances.argsort(axis=1)[:, 1:6] >= len(one)).mean()

    before, after = displayed(plots.alignment(graphs, paper, nodes=60)).axes
    assert mixed(before) < 0.1 < 0.3 < mixed(after)


def test_pair_distances_are_those_of_the_features():
    graph = Graph.from_edges([0], [1], 4, np.eye(64)[:1] * [[0], [0], [0], [10]], [0, 0, 0, 1])
    before, after = displayed(plots.pair_distances([graph], pairs=50)).axes
    # One anomaly makes no pair with itself. Alone, a graph is scaled by its mean row length, here 3.75.
    for axes, far in (before, 10), (after, 10 / 3.75):
        assert [patch.get_label() for patch in axes.patches] == ["normal-normal", "normal-anomalous"]
        (near_shares, _, _), (far_shares, edges, _) = (patch.get_data() for patch in axes.patches)
        assert (near_shares[0], far_shares[-1], edges[-1]) == pytest.approx((1, 1, far), rel=1e-5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda graphs: plots.loss(OwlEye()), "not trained"),
        (lambda graphs: plots.attention([]), "one explanation"),
        (lambda graphs: plots.similarity(OwlEye.load(), []), "no graphs"),
        (lambda graphs: plots.alignment(graphs[:1]), "two graphs"),
        (lambda graphs: plots.alignment(graphs, OwlEye.load()), "only the paper preset"),
        (lambda graphs: plots.alignment([Graph.from_edges([], [], 3, np.ones(3))] * 2), "same features"),
        (lambda graphs: plots.pair_distances([replace(graphs[0], labels=None)]), "anomalous labels"),
    ],
)
def test_what_cannot_be_drawn_is_refused(graphs, call, message):
    with pytest.raises(ValueError, match=message):
        call(graphs)
