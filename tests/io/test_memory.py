import gzip
import zipfile

import pytest

from owleye import memory
from owleye.io import read_graph

MB = 10**6


@pytest.mark.parametrize(
    ("membership", "folder", "limit", "usage", "cache"),
    [
        ("0::/jobs/one", "jobs", "max", "current", "inactive_file"),
        ("3:cpu:/\n4:memory:/docker/x", "memory", "limit_in_bytes", "usage_in_bytes", "total_inactive_file"),
    ],
)
def test_a_limit_on_an_enclosing_cgroup_counts(
    tmp_path, write, monkeypatch, membership, folder, limit, usage, cache
):
    (tmp_path / folder).mkdir()
    write(f"{folder}/memory.{limit}", f"{100 * MB}\n")
    write(f"{folder}/memory.{usage}", f"{70 * MB}\n")
    write(f"{folder}/memory.stat", f"anon 5\n{cache} {20 * MB}\n")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_MEMBERSHIP", write("cgroup", membership))
    memory.require(50 * MB, "scoring")
    with pytest.raises(
        ValueError, match=r"scoring would need about 2\.5 GB of memory, and 50 MB is available"
    ):
        memory.require(2500 * MB, "scoring")


def test_a_table_that_unpacks_beyond_memory_is_refused(write, monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 50 * MB)
    with pytest.raises(ValueError, match="would need about"):
        read_graph(write("e.csv.gz", gzip.compress(b"a,b\n" * 5 * MB, 1)))


def test_an_archive_that_unpacks_beyond_memory_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 50 * MB)
    with zipfile.ZipFile(tmp_path / "e.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("e.csv", b"a,b\n" * 5 * MB)
    with pytest.raises(ValueError, match="unpacking it would need about"):
        read_graph(tmp_path / "e.zip")


def test_empty_rows_take_no_room_and_short_rows_are_counted_before_they_are_filled(read, monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 50 * MB)
    header = "source,target," + ",".join(f"c{at}" for at in range(500)) + "\n"
    assert read(header + "a,b\n" + "\n,\n" * 50_000).num_edges == 1
    with pytest.raises(ValueError, match="100,000 x 502 cells would need about"):
        read(header + "a,b\n" * 100_000)


def test_a_matrix_market_file_that_claims_too_much_is_refused(write):
    with pytest.raises(ValueError, match="would need about"):
        read_graph(write("g.mtx", f"%%MatrixMarket matrix coordinate pattern general\n9 9 {2**40}\n1 2\n"))
