"""The graph in memory: typed nodes with columns and labels, and the events between them."""
