import pytest


@pytest.fixture
def write(tmp_path):
    """Write text or bytes to a file in the test's folder."""

    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def edges_of():
    """A graph's edges as a set of index pairs, the smaller first."""

    def edges_of(graph):
        starts, nodes = graph.neighbours()
        return {
            (i, int(j)) for i in range(graph.num_nodes) for j in nodes[starts[i] : starts[i + 1]] if i < j
        }

    return edges_of
