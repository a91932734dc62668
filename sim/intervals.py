"""95% intervals."""

import math

import numpy as np

_Z = 1.96


def mean_interval(values: np.ndarray, counts: np.ndarray | None = None) -> tuple[float, float]:
    """The normal interval of the mean of `values`, each of which occurs `counts` times."""
    total = len(values) if counts is None else counts.sum()
    mean = float(np.average(values, weights=counts))
    margin = _Z * math.sqrt(np.average((values - mean) ** 2, weights=counts) / max(total - 1, 1))
    return mean - margin, mean + margin


def rate_interval(hits: int, total: int) -> tuple[float, float]:
    """Wilson's interval."""
    centre = (hits + _Z**2 / 2) / (total + _Z**2)
    margin = _Z * math.sqrt(hits * (total - hits) / total + _Z**2 / 4) / (total + _Z**2)
    return centre - margin, centre + margin
