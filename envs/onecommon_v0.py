"""Static OneCommon: one turn with no motion, and the observations and actions of the dynamic game."""

from pettingzoo import AECEnv

from envs.config import STATIC, Config
from envs.environments import InOrder, ParallelGame, TurnBasedGame


class raw_env(TurnBasedGame):
    metadata = TurnBasedGame.metadata | {"name": "onecommon_v0"}

    def __init__(self, config: Config = STATIC, render_mode: str | None = None) -> None:
        super().__init__(config, render_mode)


class parallel_env(ParallelGame):
    metadata = ParallelGame.metadata | {"name": "onecommon_v0"}

    def __init__(self, config: Config = STATIC, render_mode: str | None = None) -> None:
        super().__init__(config, render_mode)


def env(config: Config = STATIC, render_mode: str | None = None) -> AECEnv:
    return InOrder(raw_env(config, render_mode))
