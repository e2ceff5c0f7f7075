"""Scoring on a Dask cluster. This file imports nothing, because the scheduler loads `tasks` through it."""
