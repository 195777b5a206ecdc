"""Registered regression methods."""
