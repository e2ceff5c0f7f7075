import gzip
import io
import struct

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
import scipy.sparse as sp
import torch

from owleye._dgl import dgl
from owleye.data.graph import Graph
from owleye.io import InputError, read_graph, write_graph

A = sp.random(12, 12, 0.3, "csc", random_state=0)
X = sp.random(12, 4, 0.5, "csr", random_state=1)
Y = np.arange(12) % 2
LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:00ff\nsize 12\n"
CSV = b'source,target,amount\na,b,1.5\n"c,d",a,2\nb,e,3\n'


def hetero(path):
    graph = dgl.heterograph({("u", "a", "u"): A.nonzero(), ("u", "b", "u"): ([0], [11])})
    graph.ndata.update(feat=torch.tensor(X.toarray()), label=torch.tensor(Y))
    dgl.save_graphs(str(path), [graph], formats=["csr"])


def ours(path):
    wide = sp.csr_matrix((X.data, X.indices, X.indptr), shape=(12, 10**7))
    write_graph(Graph.from_adjacency(A, wide, Y, ids=list("abcdefghijkl")), path)


def log(path):
    graph = dgl.heterograph({("u", "a", "v"): A.nonzero(), ("u", "b", "u"): ([0], [11])})
    graph.edges["a"].data.update(
        time=torch.arange(graph.num_edges("a")), w=torch.ones(graph.num_edges("a"), 2)
    )
    dgl.save_graphs(str(path), [graph], formats=["csc"])


WRITERS = {
    "log.bin": log,
    "our_log.bin": lambda path: (log(path), write_graph(read_graph(path, node_type="v"), path)),
    "hetero.bin": hetero,
    "ours.bin": ours,
    "plain.mat": lambda path: scipy.io.savemat(path, {"A": A, "X": X, "gnd": Y}),
    "packed.mat": lambda path: scipy.io.savemat(path, {"A": A, "X": X, "gnd": Y}, do_compression=True),
    "plain.npz": lambda path: np.savez(path, edges=np.transpose(A.nonzero()), x=X.toarray(), y=Y),
    "packed.npz": lambda path: sp.save_npz(path, A),
    "edges.parquet": lambda path: pq.write_table(
        pa.table({"src": ["a", "b"], "dst": [1, 2], "w": [1.0, 2]}), path
    ),
    "edges.csv.gz": lambda path: path.write_bytes(gzip.compress(CSV)),
    "edges.xlsx": lambda path: pd.read_csv(io.BytesIO(CSV)).to_excel(path, index=False),
    "edges.zip": lambda path: pd.read_csv(io.BytesIO(CSV)).to_csv(path, index=False),
    "g.graphml": lambda path: (
        nx.write_graphml(nx.path_graph(4), path),
        path.write_text(path.read_text().strip()),
    ),
    "g.mtx": lambda path: scipy.io.mmwrite(path, A),
    "edges.csv": lambda path: path.write_bytes(CSV),
}


def outcome(path, data):
    """A sound graph, or `None` after an error of one line that names the file."""
    path.write_bytes(data)
    try:
        graph = read_graph(path)
    except InputError as error:
        assert str(error).startswith(f"{path}: ") and "\n" not in str(error)
        return None
    assert graph.neighbours()[1].max(initial=0) < graph.num_nodes == graph.features.shape[0]
    return graph


@pytest.mark.parametrize("name", [name for name in WRITERS if not name.endswith((".csv", ".mat", ".mtx"))])
def test_a_truncated_file_is_refused(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    data = path.read_bytes()
    assert outcome(path, data) is not None
    for size in (0, 1, 8, len(data) - 1, *np.random.default_rng(0).integers(len(data), size=150)):
        assert outcome(path, data[:size]) is None


@pytest.mark.parametrize("name", ["plain.mat", "packed.mat"])
def test_a_mat_file_cut_inside_a_variable_is_refused(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    data = path.read_bytes()
    # The format has no end mark, so a cut just after the first or second variable leaves a valid file.
    assert sum(outcome(path, data[:size]) is not None for size in range(len(data))) == 2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", WRITERS)
def test_a_flipped_bit_gives_an_error_or_a_sound_graph(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    data = path.read_bytes()
    places = [i for i in range(len(data)) if not (name.endswith(".bin") and 32 <= i < 4096)]
    random, refused = np.random.default_rng(0), 0
    for place in random.choice(places, 300):
        flipped = bytearray(data)
        flipped[place] ^= 1 << random.integers(8)
        refused += outcome(path, flipped) is None
    assert refused > 30


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (776, 999, "node 999, out of range"),
        (776, -1, "node -1, out of range"),
        (777, 2**40, "would need about"),
    ],
)
def test_a_dgl_file_with_false_numbers_is_refused(tmp_path, old, new, message):
    write_graph(Graph.from_edges([0], [776], 777), path := tmp_path / "g.bin")
    path.write_bytes(path.read_bytes().replace(struct.pack("<q", old), struct.pack("<q", new)))
    with pytest.raises(ValueError, match=message):
        read_graph(path)


def test_a_small_file_that_claims_a_huge_graph_is_refused_with_its_size(tmp_path):
    np.savez(tmp_path / "g.npz", edges=[[0, 2**40]])
    with pytest.raises(ValueError, match=r"would need about [\d.]+ TB"):
        read_graph(tmp_path / "g.npz")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.bin", b"", "is empty"),
        ("g.csv", b"\n \n", "is empty"),
        ("g.bin", b"source,target\na,b\n", "not a DGL binary"),
        ("g.mat", b"MATLAB 7.3 MAT-file".ljust(600), r"MATLAB 7\.3.*-v7"),
        ("g.parquet", b"source,target\na,b\n", "not a Parquet file"),
        ("g.png", b"\x89PNG\r\n\x1a\n\0\0", "nor text in UTF-8"),
        ("g.mat", LFS, "a Git LFS pointer"),
        ("g.csv", LFS, "a Git LFS pointer"),
        ("g.xls", b"\xd0\xcf\x11\xe0\xa1\xb1", r"save it as a plain \.xlsx"),
        ("g.csv", b"<!DOCTYPE html><p>a,b", "a web page"),
        ("g.jsonl", b'{"source": 1, "target": 2}\n\n{"source": 1, "tar', "row 3 is not a record"),
        ("g.txt", b"Dear all,\nthis is no graph.\n", ""),
    ],
)
def test_a_file_of_the_wrong_kind_is_named(write, name, content, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read_graph(write(name, content))


def test_a_missing_file_a_wrong_folder_and_a_misplaced_option_are_named(tmp_path, write):
    with pytest.raises(InputError, match=r"absent\.bin: no such file"):
        read_graph(tmp_path / "absent.bin")
    with pytest.raises(InputError, match=r"holds no edges\.csv"):
        read_graph(tmp_path)
    with pytest.raises(InputError, match=r"absent\.csv: no such file"):
        read_graph(write("e.csv", CSV), nodes=tmp_path / "absent.csv")
    with pytest.raises(InputError, match="--index does not apply to a table"):
        read_graph(tmp_path / "e.csv", index=0)
