import pytest

from owleye import read_graph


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


@pytest.fixture
def read(write):
    """Read an edge table, and node tables, from their text."""

    def read(edges, *nodes, **options):
        tables = [write(f"nodes{at}.csv", text) for at, text in enumerate(nodes)]
        return read_graph(write("edges.csv", edges), nodes=tables, **options)

    return read


@pytest.fixture
def table():
    """CSV text from a header and a function that gives each row's cells."""

    def table(header, row, rows=40):
        return "".join(
            ",".join(map(str, cells)) + "\n"
            for cells in [header.split(",")] * bool(header) + [*map(row, range(rows))]
        )

    return table


@pytest.fixture
def events_of():
    """A graph's events as tuples: the ids of the ends, then the time, the relation and the values."""
    return lambda graph: [
        tuple(None if it != it else it for it in row) for row in graph.event_table().to_numpy().tolist()
    ]
