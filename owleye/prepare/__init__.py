"""From a graph to its node table. Nothing here has trained parameters."""
