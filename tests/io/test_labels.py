"""Which values mean anomalous, in columns, arrays and files of known labels."""

import numpy as np
import pytest

from owleye import read_graph
from owleye.io import read_known

EDGES = "source,target\na,b\nc,d\n"


def column(name, values):
    return f"id,{name}\n" + "".join(map("{},{}\n".format, "abcd", values))


@pytest.fixture(params=["column", "array"])
def labels(request, read, tmp_path):
    def labels(values, **options):
        if request.param == "column":
            return read(EDGES, column("label", values), **options).labels
        np.savez(tmp_path / "g.npz", edges=[[0, 1], [2, 3], [1, 2]], label=values)
        return read_graph(tmp_path / "g.npz", **options).labels

    return labels


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        ([1, 0, -1, 0], {}, [1, 0, -1, 0]),
        ([1, -1, 1, 1], {"anomalous": -1}, [0, 1, 0, 0]),
        ([1.0, -1.0, np.nan, 1.0], {"normal": 1}, [0, 1, -1, 0]),
        ([1, -1, -1, -1], {"anomalous": 1, "normal": 0}, [1, -1, -1, -1]),
        ([1, 2, 2, -1], {"anomalous": 1}, [1, 0, 0, -1]),
        ([0, 1, 2, 3], {"anomalous": 1, "normal": 0}, [0, 1, -1, -1]),
        ([0, 1, 2, 3], {"anomalous": "1,3", "normal": [0, 2]}, [0, 1, 0, 1]),
        ([1, 1, 1, 1], {"anomalous": -1}, [0, 0, 0, 0]),
        ([1, 1, 1, 1], {"anomalous": 2}, [0, 0, 0, 0]),
        ([0, 1, 1, 1], {"anomalous": 0}, [1, 0, 0, 0]),
        (["scam", "none", "none", ""], {"anomalous": "scam", "normal": "none"}, [1, 0, 0, -1]),
        (["Closed", "open", "open", ""], {"anomalous": "closed"}, [1, 0, 0, -1]),
    ],
)
def test_options_say_what_the_values_mean(labels, values, options, expected):
    assert labels(values, **options).tolist() == expected


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([1, -1, 1, 1], {}, "only -1 and 1.*--anomalous"),
        ([0, 1, 2, 3], {"anomalous": 1}, "also holds '0', '2', '3'.*--normal"),
        ([1, 2, 2, 2], {"label": "label"}, "--anomalous and --normal"),
        ([1, 2, 2, 2], {"anomalous": 1, "normal": 1}, "both --anomalous and --normal"),
        (["fraud", "x", "x", "x"], {"anomalous": "fruad", "normal": "x"}, "--anomalous"),
        (["fraud", "x", "x", "x"], {"anomalous": "fruad"}, "also holds"),
    ],
)
def test_values_that_are_unclear_are_asked_about(labels, values, options, message):
    with pytest.raises(ValueError, match=message):
        labels(values, **options)


def test_the_label_is_the_column_with_both_classes(read):
    nodes = "id,suspicious,isFraud\na,False,true\nb,False,false\n"
    graph = read(EDGES, nodes)
    assert (graph.labels.tolist(), graph.columns) == ([1, 0, -1, -1], ())
    with pytest.raises(ValueError, match=r"could be 'suspicious', 'isFraud'.*--label"):
        read(EDGES, nodes.replace("b,False", "b,True"))


def test_a_vaguer_name_is_not_asked_about(read):
    assert read(EDGES, "id,class,is_fraud\na,-1,1\nb,1,0\n").labels.tolist() == [1, 0, -1, -1]


@pytest.mark.parametrize("normal", [None, 1])
def test_known_labels_follow_the_options_unless_they_are_plain(read, write, normal):
    graph = read(EDGES, anomalous=-1, normal=normal)
    assert read_known(write("k.csv", "node,label\na,fraud\n"), graph) == {"a": 1}
    assert read_known(write("k.csv", "node,label\na,-1\nb,1\n"), graph) == {"a": 1, "b": 0}
    assert read_known(write("k.csv", "node,label\na,1\nb,0\n"), graph) == {"a": 1, "b": 0}
    with pytest.raises(ValueError, match="every label is 1"):
        read_known(write("k.csv", "node,label\na,1\n"), graph)
