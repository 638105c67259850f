"""What users bring beside the scans: word boxes, labels and tables of metadata."""
