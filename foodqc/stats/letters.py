"""The compact letter display of pairwise comparisons."""

from string import ascii_letters

import numpy as np


def assign_letters(means: np.ndarray, is_different: np.ndarray) -> list[str]:
    """Return each group's letters, such that two groups share a letter if and only if they do not differ.

    `is_different` is a symmetric groups × groups boolean matrix. The highest of `means` gets `a`, and a NaN mean
    gets no letter. After 52 letters, the alphabet repeats with primes.
    """
    order = [int(index) for index in np.argsort(-means, kind="stable") if not np.isnan(means[index])]
    cliques = _cover_with_cliques(~is_different[np.ix_(order, order)])
    letters = [""] * len(means)
    for clique_index, clique in enumerate(sorted(cliques)):
        prime_count, letter_index = divmod(clique_index, len(ascii_letters))
        for member in clique:
            letters[order[member]] += ascii_letters[letter_index] + "′" * prime_count
    return letters


def _cover_with_cliques(adjacency: np.ndarray) -> list[list[int]]:
    """Greedily find maximal cliques that cover every true entry of the symmetric, reflexive matrix `adjacency`."""
    uncovered = np.triu(adjacency)
    cliques = []
    while uncovered.any():
        members = {int(index) for index in np.argwhere(uncovered)[0]}
        is_adjacent_to_all = np.logical_and.reduce(adjacency[list(members)])
        for candidate in range(len(adjacency)):
            if is_adjacent_to_all[candidate]:
                members.add(candidate)
                is_adjacent_to_all &= adjacency[candidate]
        clique = sorted(members)
        cliques.append(clique)
        uncovered[np.ix_(clique, clique)] = False
    return cliques
