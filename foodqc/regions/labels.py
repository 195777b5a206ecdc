"""Labels with a fixed meaning."""

UNCLASSIFIED_LABEL = "element"
"""The label of a region that has not been assigned a class yet."""
