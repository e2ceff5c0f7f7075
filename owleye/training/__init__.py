"""Training: pairs for the paper preset, episodes on planted graphs and logs for the default one."""
