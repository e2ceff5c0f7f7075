"""The networks, and the dictionaries that they read."""
