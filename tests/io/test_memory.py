import gzip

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
