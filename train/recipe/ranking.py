"""The loss and the measures of retrieval, fair to tied pictures and tied scores."""

import torch
from torch import Tensor

MARGIN = 0.1


def triplet_loss(distances: Tensor, pictures: Tensor) -> Tensor:
    """The two-way loss over a batch's (questions, their answers), averaged over every negative that could be drawn.

    Two questions with the same picture for an answer are not each other's negatives.
    """
    negative = pictures[:, None] != pictures
    right = distances.diagonal()[:, None]
    violations = (right - distances + MARGIN).relu() + (right - distances.T + MARGIN).relu()
    return ((violations * negative).sum(1) / negative.sum(1).clamp(min=1)).mean()


def recall_and_rank(scores: Tensor, answers: Tensor, top: int = 5) -> tuple[float, float]:
    """R@5 in percent and the median rank, as expected when equal scores are put in random order."""
    right = scores.gather(1, answers[:, None])
    better, tied = (scores > right).sum(1), (scores == right).sum(1)
    recall = ((top - better) / tied).clamp(0, 1).mean()
    return 100 * float(recall), float(torch.quantile(better + (tied + 1) / 2, 0.5))
