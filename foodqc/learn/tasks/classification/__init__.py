"""The classification task: from a region to its class."""
