"""Limits on what a source may hold, set above what libraries really bring."""

MOST_PIXELS = 400_000_000
MOST_SIDE = 65_000
MOST_UNPACKED_BYTES = 1_000_000_000
MOST_PAGES_IN_A_FILE = 100_000
MOST_TEXT_BYTES = 100_000_000
"""For XML and JSON."""
