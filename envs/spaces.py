"""The Gymnasium spaces of observations and actions."""

import string
from typing import Any

import numpy as np
from gymnasium import spaces

from envs.config import Config
from envs.layout import FRAMES, MESSAGE_LIMIT, NO_PICK, SLOTS


class Message(spaces.Text):
    """Any Unicode text up to the limit, the empty text included. Samples are printable ASCII."""

    def __init__(self, seed: int | None = None) -> None:
        super().__init__(
            MESSAGE_LIMIT, min_length=0, charset=string.ascii_letters + string.digits + " .,?!'", seed=seed
        )

    def contains(self, x: Any) -> bool:
        return isinstance(x, str) and len(x) <= self.max_length


def observation_space(config: Config) -> spaces.Dict:
    return spaces.Dict(
        {
            "position": spaces.Box(-1, 1, (SLOTS, FRAMES, 2), np.float32),
            "visible": spaces.Box(0, 1, (SLOTS, FRAMES), np.int8),
            "size": spaces.Box(-3, 5, (SLOTS,), np.float32),
            "shade": spaces.Box(-2, 2, (SLOTS,), np.float32),
            "was_selected": spaces.Box(0, 1, (SLOTS,), np.int8),
            "was_selectable": spaces.Box(0, 1, (SLOTS,), np.int8),
            "turn": spaces.Discrete(config.turns),
            "moves_left": spaces.Discrete(config.max_moves + 1),
            "my_move": spaces.Discrete(2),
            "my_pick": spaces.Discrete(NO_PICK + 1),
            "partner_selected": spaces.Discrete(2),
            "message": Message(),
        }
    )


def action_space() -> spaces.Dict:
    return spaces.Dict({"message": Message(), "select": spaces.Discrete(NO_PICK + 1)})
