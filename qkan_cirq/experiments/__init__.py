"""Resumable experiments that run on local cores or on a Dask cluster."""
