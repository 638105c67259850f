"""Run the flows on a schedule."""
