"""Small measures that the tasks share. Each is None where there is nothing to divide by."""

from collections.abc import Sequence
from statistics import fmean, pstdev


def rate(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def precision_recall_f(right: float, given: float, wanted: float) -> tuple[float | None, float | None, float | None]:
    return rate(right, given), rate(right, wanted), rate(2 * right, given + wanted)


def mean_and_spread(values: Sequence[float]) -> list[float | None]:
    return [fmean(values), pstdev(values)] if values else [None, None]


def spread_columns(*names: str) -> list[str]:
    return [column for name in names for column in (name, f"{name} sd")]


def overlap(first: Sequence[float], second: Sequence[float]) -> float:
    """Intersection over union of two boxes with an area, each given as left, top, width and height."""
    width, height = (
        max(0.0, min(first[axis] + first[axis + 2], second[axis] + second[axis + 2]) - max(first[axis], second[axis]))
        for axis in (0, 1)
    )
    return width * height / (first[2] * first[3] + second[2] * second[3] - width * height)
