"""Training: pairs for the paper preset, episodes on planted anomalies for the default one."""
