"""Measurements computed from an image or its regions."""
