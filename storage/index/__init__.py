"""The stored index: snapshots, shards, who may see each book, and upkeep."""
