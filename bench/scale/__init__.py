"""The time and memory of the whole command, against its baselines."""
