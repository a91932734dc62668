"""Section 4.3 of the BioVL2 paper: the candidates whose scores have the highest sum."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple


class Candidate(NamedTuple):
    first: int  # frames
    last: int
    sentence: str
    score: float


def choose(candidates: Sequence[Candidate], no_repeats: bool = True) -> list[int]:
    """The indices of candidates that share no frame, in order.

    The search is exact if steps may repeat. With `no_repeats`, a sentence scores 0 on a path that already has it, and
    since one path is kept for each frame, the result may fall short of the best, as in the paper.
    """
    ending: defaultdict[int, list[int]] = defaultdict(list)
    numbers: dict[str, int] = {}
    for index, candidate in enumerate(candidates):
        ending[candidate.last].append(index)
        numbers.setdefault(candidate.sentence, len(numbers))
    # For the best path before each frame: its sum, its last candidate, and a bit for each of its sentences.
    paths: list[tuple[float, int | None, int]] = [(0.0, None, 0)]
    for frame in range(max(ending, default=-1) + 1):
        best = paths[-1]
        for index in ending[frame]:
            first, _, sentence, score = candidates[index]
            total, _, used = paths[first]
            bit = 1 << numbers[sentence] if no_repeats else 0
            if not used & bit and total + score > best[0]:
                best = total + score, index, used | bit
        paths.append(best)
    chosen = []
    last = paths[-1][1]
    while last is not None:
        chosen.append(last)
        last = paths[candidates[last].first][1]
    return chosen[::-1]
