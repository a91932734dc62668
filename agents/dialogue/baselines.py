"""Silent players that show what a score is worth."""

from collections.abc import Sequence

import numpy as np

from agents.dialogue.messages import Messages, Texts
from agents.dialogue.players import Said, Side
from envs.layout import PICKABLE, Array
from envs.rules import to_numpy
from envs.seeding import derive_seed


class RandomSide(Side):
    """Picks any dot at once."""

    def act(self, rows: Array, observation: dict[str, Array], heard: Messages) -> Said:
        turns = zip(rows.tolist(), observation["turn"].tolist(), strict=True)
        return _silently([derive_seed(self.seeds[row], turn) % PICKABLE for row, turn in turns])


class DarkestSide(Side):
    """Picks its darkest dot at once."""

    def act(self, rows: Array, observation: dict[str, Array], heard: Messages) -> Said:
        return _silently(to_numpy(observation["shade"][:, :PICKABLE].argmin(1)).tolist())


def _silently(select: Sequence[int]) -> Said:
    return Said(np.array(select), Texts([""] * len(select)))
