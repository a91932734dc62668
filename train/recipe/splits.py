"""Dividing recipes, never the examples within one."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from envs.errors import InputError

Item = TypeVar("Item")


def even_folds(sizes: Sequence[int], count: int, seed: int) -> list[list[int]]:
    """Recipes' indices in `count` folds with near equal numbers of examples, so that chance is alike in all."""
    folds: list[list[int]] = [[] for _ in range(count)]
    shuffled = np.random.default_rng(seed).permutation(len(sizes)).tolist()
    for index in sorted(shuffled, key=lambda index: -sizes[index]):
        min(folds, key=lambda fold: sum(sizes[member] for member in fold)).append(index)
    return folds


def train_valid_test(recipes: Sequence[Item], seed: int) -> tuple[list[Item], list[Item], list[Item]]:
    """80%, 10% and 10%."""
    if len(recipes) < 3:
        raise InputError(
            f"training, validation and test need a recipe with linked boxes each; there are {len(recipes)}"
        )
    shuffled = [recipes[index] for index in np.random.default_rng(seed).permutation(len(recipes))]
    tenth = max(1, round(len(recipes) / 10))
    return shuffled[2 * tenth :], shuffled[tenth : 2 * tenth], shuffled[:tenth]
