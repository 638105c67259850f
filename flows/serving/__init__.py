"""Serve shards from workers, and time searches."""
