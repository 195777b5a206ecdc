"""Files, archives and paths."""
