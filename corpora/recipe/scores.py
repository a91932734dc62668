"""Precision, recall and F."""


def precision_recall_f(right: float, given: float, wanted: float) -> tuple[float | None, float | None, float | None]:
    """None where there is nothing to divide by."""
    return (
        right / given if given else None,
        right / wanted if wanted else None,
        2 * right / (given + wanted) if given + wanted else None,
    )
