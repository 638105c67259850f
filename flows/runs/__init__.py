"""What a run tells: its report, its record in the index, and its stages in Prefect."""
