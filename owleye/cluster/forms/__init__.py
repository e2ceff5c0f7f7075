"""The partitioned forms of the operations. They move rows, and call the first form on each partition."""

from owleye.cluster.forms import arrays, events, features, lists, motifs, neighbours, paths, profiles, sorting

__all__ = ["arrays", "events", "features", "lists", "motifs", "neighbours", "paths", "profiles", "sorting"]
