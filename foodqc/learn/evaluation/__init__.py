"""Data splits, metrics and evaluation records."""
