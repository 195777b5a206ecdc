"""Uploading, previewing and importing images, tables and annotation files."""
