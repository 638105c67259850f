"""From frames to a shard: its schema, the vocabulary of visual words, and postings."""
