"""Measures scoring on a Dask cluster."""
