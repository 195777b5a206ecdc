"""Backing up, restoring and auditing a whole installation."""
