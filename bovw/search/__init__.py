"""From a query to hits: terms, candidates, alignment, calibration, feedback and collecting."""
