"""Ranking of products, with the uncertainty of their order."""
