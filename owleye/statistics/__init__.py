"""From a graph to a row for each node. Nothing here is trained; `catalogue` names every statistic."""
