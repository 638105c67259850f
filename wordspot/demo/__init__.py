"""A small library that wordspot prints for itself."""
