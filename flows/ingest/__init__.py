"""The ingest flow, and its steps."""
