"""The Dask plumbing that the flows share, and the jobs that run on workers."""
