"""Serving orders and blind codes."""

from collections.abc import Iterator
from itertools import cycle
from random import Random

from foodqc.errors import FoodQCError

TRIADS = [(0, 0, 1), (1, 1, 0), (0, 1, 0), (1, 0, 1), (1, 0, 0), (0, 1, 1)]
"""The six arrangements of two products in a triangle test."""
_BLIND_CODES = [
    code for code in map(str, range(102, 988)) if len(set(code)) == 3 and code not in "0123456789 9876543210"
]
"""Three-digit codes without repeated digits or runs, which assessors remember or attach meaning to."""


def build_williams_design(product_count: int) -> list[list[int]]:
    """Return serving orders in which each product takes each position, and follows each other one, equally often.

    The design has `product_count` orders if that number is even, and twice as many if it is odd.
    """
    first_order = [(step + 1) // 2 if step % 2 else -(step // 2) for step in range(product_count)]
    square = [[(product + shift) % product_count for product in first_order] for shift in range(product_count)]
    if product_count % 2 == 0:
        return square
    return square + [order[::-1] for order in square]


def generate_serving_orders(product_count: int, rng: Random) -> Iterator[list[int]]:
    """Yield orders of product indices without end. They are balanced after each complete Williams design.

    Each successive design uses a new random permutation of the products.
    """
    orders = build_williams_design(product_count)
    while True:
        permutation = rng.sample(range(product_count), product_count)
        for start in range(0, len(orders), product_count):
            for order in rng.sample(orders[start : start + product_count], product_count):
                yield [permutation[product] for product in order]


def generate_triads(rng: Random) -> Iterator[tuple[int, int, int]]:
    """Cycle through `TRIADS` in one random order."""
    return cycle(rng.sample(TRIADS, len(TRIADS)))


def draw_blind_codes(count: int, rng: Random) -> list[str]:
    """Return `count` distinct three-digit codes."""
    if count > len(_BLIND_CODES):
        raise FoodQCError(
            f"This design needs {count} different blind codes, but only {len(_BLIND_CODES)} three-digit codes are usable."
        )
    return rng.sample(_BLIND_CODES, count)
