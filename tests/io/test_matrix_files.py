import pickle

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

from owleye.io import read_graph

A = sp.csr_matrix(([1.0, 1.0, 1.0], ([0, 1, 2], [1, 2, 3])), shape=(5, 5))
X = np.arange(15.0).reshape(5, 3)
Y = np.array([0, 0, 1, 0, 0])
PAIRS = np.array(A.nonzero())


def parts(prefix, matrix):
    return {prefix + part: getattr(matrix, part) for part in ("data", "indices", "indptr", "shape")}


def check(graph, edges):
    assert edges == {(0, 1), (1, 2), (2, 3)}
    assert np.array_equal(sp.csr_matrix(graph.features).toarray(), X)
    assert graph.labels.tolist() == Y.tolist()


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize(
    "variables",
    [
        {"Network": A, "Attributes": sp.csc_matrix(X), "Label": Y[:, None], "Class": np.arange(5)},
        {"Network": A.astype(np.int32), "Attributes": X.astype(np.uint8), "Label": Y.astype(bool)},
        {"A": A.toarray(), "X": X.astype(np.float32), "gnd": Y, "about": {"by": "x"}, "note": "text"},
        {"homo": A.astype(bool), "net_upu": sp.eye(5, k=4), "features": X, "label": Y},
        {"net_rur": sp.triu(A.T + A, 1).multiply(np.arange(5) < 2), "net_rtr": A, "features": X, "label": Y},
    ],
)
def test_mat_layouts(tmp_path, edges_of, variables, compressed):
    scipy.io.savemat(tmp_path / "g.mat", variables, do_compression=compressed)
    graph = read_graph(tmp_path / "g.mat")
    check(graph, edges_of(graph))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize(
    "arrays",
    [
        {**parts("adj_", A), **parts("attr_", sp.csr_matrix(X)), "labels": Y, "idx_to_node": {0: "a"}},
        {**parts("adj_matrix.", A), "attr_matrix": np.asfortranarray(X), "labels": Y},
        {"edges": PAIRS.T, "node_features": X, "node_labels": Y, "train_masks": np.ones((10, 5), bool)},
        {"edge_index": PAIRS, "x": X, "y": Y},
        {"edge_index": PAIRS.T.astype(">i4"), "x": X.astype(np.float16), "y": Y[:, None]},
        {"src": PAIRS[0], "dst": PAIRS[1], "feat": X, "label": Y},
    ],
)
def test_npz_layouts(tmp_path, edges_of, arrays, save):
    save(tmp_path / "g.npz", **arrays)
    graph = read_graph(tmp_path / "g.npz")
    check(graph, edges_of(graph))


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_a_bare_scipy_matrix_is_a_graph_without_features(tmp_path, layout):
    sp.save_npz(tmp_path / "g.npz", A.asformat(layout))
    graph = read_graph(tmp_path / "g.npz")
    assert (graph.num_edges, graph.features.shape) == (3, (5, 0))


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_nothing_is_unpickled(tmp_path, write):
    trap = Trap(tmp_path / "sprung")
    np.savez(tmp_path / "a.npz", adj_matrix=np.array(trap), x=X)
    np.savez(tmp_path / "b.npz", edges=PAIRS.T, x=np.array([trap] * 5))
    np.savez(tmp_path / "c.npz", edges=PAIRS.T, x=np.array(trap))
    for path in (*tmp_path.glob("*.npz"), write("d.pkl", pickle.dumps(trap))):
        with pytest.raises(ValueError, match="could run code"):
            read_graph(path)
    assert not trap.path.exists()


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"Network": A, "embedding": X}, r"no features.*'embedding'"),
        ({"Network": A, "Attributes": X[:4]}, r"'Attributes' has the shape \(4, 3\).*5 nodes"),
        ({"Network": A, "Attributes": X * np.nan}, "not finite"),
        ({"Network": A, "Attributes": X * 1j}, "real numbers"),
        ({"Network": A[:4]}, "not square"),
        ({"links": A, "Attributes": X}, r"no edges.*'links'"),
    ],
)
def test_a_wrong_layout_is_named(tmp_path, variables, message):
    scipy.io.savemat(tmp_path / "g.mat", variables)
    with pytest.raises(ValueError, match=rf"g\.mat: .*{message}"):
        read_graph(tmp_path / "g.mat")


@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix])
def test_scaled_rows_sum_to_one(tmp_path, form):
    scipy.io.savemat(tmp_path / "g.mat", {"A": sp.eye(3), "X": form([[1.0, 3], [0, 0], [-1, 1]])})
    features = read_graph(tmp_path / "g.mat", scale_rows=True).features
    assert sp.csr_matrix(features).toarray().tolist() == [[0.25, 0.75], [0, 0], [-0.5, 0.5]]


@pytest.mark.parametrize("name", ["citeseer", "pubmed", "tolokers", "yelpchi"])
def test_real_files_read_as_scipy_reads_them(data, name):
    path = data / "train" / f"{name}.mat"
    graph, saved = read_graph(path), scipy.io.loadmat(path)
    pattern = saved["Network"] != 0
    assert graph.num_edges == sp.triu(pattern + pattern.T, 1).nnz
    assert (sp.csr_matrix(graph.features) != sp.csr_matrix(saved["Attributes"], dtype=np.float32)).nnz == 0
    assert np.array_equal(graph.labels, saved["Label"].ravel())
