import os
import resource
import stat

import numpy as np
import pytest

from owleye.atomic import check_output, replacing
from owleye.data.graph import Graph
from owleye.io import write_graph, write_scores


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path, write):
    path = write("out.csv", "old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


@pytest.mark.parametrize("name", ["g.bin", "s.csv", "s.csv.gz", "s.parquet"])
def test_a_full_disk_leaves_the_old_file(tmp_path, write, name):
    path, values = write(name, "old"), np.random.default_rng(0).random(5000)
    graph = Graph.from_edges([], [], 5000, values)
    columns = dict.fromkeys(("node", "rank", "flagged", "type", "reason", "group"), np.arange(5000))
    columns["score"] = values
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(ValueError, match="could not be written"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (8192, limits[1]))
        try:
            write_graph(graph, path) if name == "g.bin" else write_scores(columns, path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_permissions_and_links_survive(tmp_path, write):
    path = write("private.csv", "old")
    path.chmod(0o600)
    (link := tmp_path / "link.csv").symlink_to(path)
    with replacing(link) as temporary:
        temporary.write_text("new")
    assert (link.is_symlink(), path.read_text(), stat.S_IMODE(path.stat().st_mode)) == (True, "new", 0o600)


def test_a_named_pipe_is_written_to_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    with replacing(pipe) as temporary:
        temporary.write_text("new")
    assert (os.read(reader, 10), pipe.is_fifo()) == (b"new", True)
    os.close(reader)


def test_an_open_descriptor_is_added_to_not_replaced(write):
    path = write("log", "old ")
    with open(path, "a") as log, replacing(f"/dev/fd/{log.fileno()}") as temporary:
        temporary.write_text("new")
    assert path.read_text() == "old new"


def test_an_output_that_is_an_input_is_refused(tmp_path, write):
    edges = write("edges.csv", "source,target\n")
    (tmp_path / "soft").symlink_to(edges)
    os.link(edges, tmp_path / "hard")
    for name in ("edges.csv", "soft", "hard"):
        for source in (edges, tmp_path):
            with pytest.raises(ValueError, match="input"):
                check_output(tmp_path / name, [None, source])
    check_output(tmp_path / "scores.csv", [tmp_path, edges, tmp_path / "absent"])


def test_an_output_needs_a_folder_and_must_not_be_one(tmp_path):
    with pytest.raises(ValueError, match="is a folder"):
        check_output(tmp_path, [])
    with pytest.raises(ValueError, match="does not exist"):
        check_output(tmp_path / "absent" / "s.csv", [])


def test_an_output_that_a_pattern_or_an_archive_would_bring_in_is_refused(tmp_path, write):
    (tmp_path / "m1").mkdir()
    write("m1/edges.csv", "")
    write("b.zip", "")
    for output, given in (
        ("m1/edges.csv", "m?"),
        ("out.csv", "**/*.csv"),
        ("m1/o.csv", "m1/*"),
        ("b.zip", "b.zip/x"),
    ):
        with pytest.raises(ValueError, match="input"):
            check_output(tmp_path / output, [tmp_path / given])
    check_output(tmp_path / "out.csv", [tmp_path / "m1/*.csv", "-"])
