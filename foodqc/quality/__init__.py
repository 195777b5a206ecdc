"""Specification limits, control charts, model drift and evenness."""
