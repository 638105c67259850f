"""Prefect flows that fan work out over Dask."""
