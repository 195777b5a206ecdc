"""Annotation formats of other tools. Each format has one module with a reader, a writer or both."""
