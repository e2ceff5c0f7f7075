"""The partitioned forms of the operations. They move rows, and call the first form on each partition."""

from owleye.cluster.forms import (
    arrays,
    arrow,
    events,
    features,
    lists,
    motifs,
    neighbours,
    paths,
    profiles,
    sorting,
    tables,
)

__all__ = [
    "arrays",
    "arrow",
    "events",
    "features",
    "lists",
    "motifs",
    "neighbours",
    "paths",
    "profiles",
    "sorting",
    "tables",
]
