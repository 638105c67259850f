"""Arrays in, arrays out: layout, features, vocabulary, postings and search."""

import os

# Every part of wordspot imports this package first, in workers too, so nothing loads before these are set.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
