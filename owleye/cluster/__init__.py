"""Scoring on a Dask cluster. This file imports little, because the scheduler loads `tasks` through it."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from owleye.data.graph import Graph


def read_graph(path: Any, cluster: Any, *, partition_size: int | None = None, **options: Any) -> "Graph":
    """As `owleye.read_graph`, but the workers of a Dask cluster read the graph, and keep it in partitions.

    Args:
        cluster: A scheduler's address, a Dask cluster or a `distributed.Client`.
        partition_size: The events in a partition. By default, as many as the workers' memory allows.

    `OwlEye.analyse` takes the result. docs/cluster.md says what differs from one machine.
    """
    from owleye.cluster import analysis, forms, previous, reading  # noqa: F401  (which registers their forms)
    from owleye.cluster.workers import workers_of

    if partition_size is not None and not (isinstance(partition_size, int) and partition_size > 0):
        raise ValueError(f"partition_size must be a whole number, 1 or more, not {partition_size!r}")
    return reading.read_graph(workers_of(cluster, partition_size), path, **options)
