import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
import torch

from owleye._dgl import dgl
from owleye.data.graph import Graph
from owleye.io import as_graph, read_graph, write_graph

PATH_EDGES = {(0, 1), (1, 2), (2, 4)}


def small(**ndata):
    graph = dgl.graph(([0, 1, 2], [1, 2, 4]))
    graph.ndata.update({key: torch.as_tensor(values) for key, values in ndata.items()})
    return graph


@pytest.fixture
def save(tmp_path):
    def save(*graphs, **options):
        dgl.save_graphs(str(tmp_path / "tfinance"), list(graphs), **options)
        return tmp_path / "tfinance"

    return save


@pytest.mark.parametrize("formats", [["coo"], ["csr"], ["csc"], ["csr", "csc"], ["coo", "csr", "csc"]])
@pytest.mark.parametrize("idtype", [torch.int32, torch.int64])
def test_every_sparse_format_reads(save, edges_of, formats, idtype):
    graph = read_graph(save(small(feat=torch.eye(5)).astype(idtype), formats=formats))
    assert edges_of(graph) == PATH_EDGES
    assert graph.name == "tfinance"
    assert np.array_equal(graph.features, np.eye(5))


@pytest.mark.parametrize(("version", "count"), [("0.4.3", 1), ("0.6.1", 3), ("2.1.0", 3)])
def test_files_saved_by_other_versions_of_dgl_read(edges_of, version, count):
    for index in range(count):  # COO, CSR, then CSC with int32 ids
        graph = read_graph(Path(__file__).parent / "saved_by_dgl" / f"{version}.bin", index=index)
        assert edges_of(graph) == PATH_EDGES
        assert graph.features.ravel().tolist() == list(range(10))
        assert graph.labels.tolist() == [0, 0, 1, 0, 0]


@pytest.mark.parametrize("key", ["feat", "feature", "features", "x"])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64, torch.int64])
def test_features_are_found_under_the_usual_keys(save, key, dtype):
    path = save(small(**{key: torch.tensor([1, -2, 3, 4, 96]).to(dtype)}))
    assert read_graph(path).features.tolist() == [[1], [-2], [3], [4], [96]]


def test_features_under_another_key_must_be_named(save):
    path = save(small(h=torch.ones(5, 2, 3), label=[0, 1, 0, 0, 0]))
    assert read_graph(path, features="h").features.shape == (5, 6)
    with pytest.raises(ValueError, match=r"tfinance: no features.*'h'.*--features"):
        read_graph(path)
    with pytest.raises(ValueError, match=r"no features under 'emb'.*'h'"):
        read_graph(path, features="emb")


def test_masks_and_labels_are_no_features(save):
    graph = read_graph(save(small(label=[0, 1, 0, 0, 0], train_masks=torch.ones(5, 20), _ID=range(5))))
    assert graph.features.shape == (5, 0)


@pytest.mark.parametrize(
    ("ndata", "expected"),
    [
        ({"label": [[1, 0], [0, 1], [1, 0], [0, 0], [1, 0]]}, [0, 1, 0, -1, 0]),
        ({"label": [[0], [1], [0], [0], [0]]}, [0, 1, 0, 0, 0]),
        ({"y": [False, True, False, False, False]}, [0, 1, 0, 0, 0]),
        ({"label": [0, 3, 0, 0, 0]}, [0, 1, 0, 0, 0]),
        ({"label": [0, 1, np.nan, -1, 0]}, [0, 1, -1, -1, 0]),
        ({"label": [0, 1, 2, 3, 0], "mark": [1, 1, 0, 0, 0]}, [0, 1, -1, -1, -1]),
    ],
)
def test_labels_in_each_public_form(save, ndata, expected):
    assert read_graph(save(small(**ndata))).labels.tolist() == expected


@pytest.mark.parametrize("label", [[0, 1, 2, 1, 2], [0, 0, 0, 0, 6], [0, 0.5, 0, 0, 0], torch.eye(5)])
def test_classes_are_not_taken_for_anomaly_labels(save, label):
    graph = read_graph(save(small(label=label)))
    assert graph.labels is None
    assert any("'label' is not used" in note for note in graph.notes)


def test_one_of_several_graphs_must_be_chosen(save):
    path = save(small(), dgl.graph(([0], [1])))
    assert read_graph(path, index=1).num_nodes == 2
    for index in (None, 2, -1):
        with pytest.raises(ValueError, match="--index"):
            read_graph(path, index=index)


@pytest.fixture(params=["file", "csc file", "object"])
def typed(request, save):
    def typed(edges, **options):
        graph = dgl.heterograph(edges)
        if request.param == "object":
            return as_graph(graph, **options)
        return read_graph(save(graph, formats=["csc" if "csc" in request.param else "coo"]), **options)

    return typed


def test_relations_are_merged(typed, edges_of):
    graph = typed({("u", "upu", "u"): ([0], [1]), ("u", "usu", "u"): ([1, 2], [0, 3])})
    assert edges_of(graph) == {(0, 1), (2, 3)}


def test_a_chosen_node_type_comes_first_and_no_link_is_dropped(typed, edges_of):
    edges = {("user", "follows", "user"): ([0], [3]), ("user", "buys", "item"): ([0, 1], [1, 1])}
    graph = typed(edges, node_type="user")
    assert (edges_of(graph), graph.num_listed) == ({(0, 3), (0, 5), (1, 5)}, 4)
    assert typed(edges).node_types().tolist() == ["item"] * 2 + ["user"] * 4
    with pytest.raises(ValueError, match="'item', 'user'"):
        typed(edges, node_type="shop")


@pytest.mark.parametrize("ids", [None, ["007", "NA", "é\n", "", "\0"], [2**62, -1, 0, 1, 2]])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix])
def test_a_written_graph_reads_back_here_and_in_dgl(tmp_path, edges_of, ids, form):
    values, labels = np.eye(5, 2), [0, 1, -1, 0, 0]
    graph = Graph.from_edges([0, 1, 2], [1, 2, 4], 5, form(values), labels, ids=ids, columns=["a", "c=FR"])
    write_graph(graph, tmp_path / "g.bin")

    back = read_graph(tmp_path / "g.bin")
    assert (edges_of(back), back.labels.tolist(), back.columns) == (PATH_EDGES, labels, ("a", "c=FR"))
    assert back.node_ids().tolist() == (ids or [0, 1, 2, 3, 4])
    assert type(back.features) is type(graph.features)
    assert np.array_equal(sp.csr_matrix(back.features).toarray(), values)

    (plain,), _ = dgl.load_graphs(str(tmp_path / "g.bin"))
    assert plain.in_degrees().tolist() == [1, 2, 2, 0, 1]
    assert plain.ndata["feat"].tolist() == values.tolist()
    assert plain.ndata["label"].tolist() == labels


def test_a_written_file_holds_nothing_but_the_graph(tmp_path):
    write_graph(Graph.from_edges([0], [1], 2), tmp_path / "g.bin")
    assert (tmp_path / "g.bin").read_bytes()[32:4096] == bytes(4064)


def test_wide_sparse_features_stay_sparse_in_the_file(tmp_path):
    features = sp.csr_matrix(([1.5, 2.5], ([0, 999], [3, 10**7 - 1])), shape=(1000, 10**7))
    write_graph(Graph.from_edges([], [], 1000, features), tmp_path / "g.bin")
    assert (tmp_path / "g.bin").stat().st_size < 20_000
    assert (read_graph(tmp_path / "g.bin").features != features).nnz == 0
    assert dgl.load_graphs(str(tmp_path / "g.bin"))[0][0].num_nodes() == 1000


def test_reading_a_dgl_binary_loads_no_table_library(save):
    code = (
        "import sys, owleye._dgl; before = set(sys.modules)\n"
        "import owleye.io; owleye.io.read_graph(sys.argv[1])\n"
        "print(*{'pandas', 'pyarrow', 'pooch', 'sklearn'} & set(sys.modules) - before)"
    )
    done = subprocess.run([sys.executable, "-c", code, save(small())], capture_output=True, text=True)
    assert (done.returncode, done.stdout.strip()) == (0, "")
