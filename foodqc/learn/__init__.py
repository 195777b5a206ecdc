"""Trainable methods, with their evaluation, inference and model files."""
