"""Readers and writers of the tables and annotation files that labs exchange."""
