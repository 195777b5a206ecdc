"""Synthetic specimens with known ground truth, for the demo, benchmarks and tests.

Each generator is deterministic for a given `seed`, so the order of its random draws determines its output.
"""
