"""Dynamic-OneCommon: five turns among moving dots. `help(raw_env)` is the game's manual."""

from pettingzoo import AECEnv

from envs.config import DYNAMIC, Config
from envs.environments import InOrder, ParallelGame, TurnBasedGame

raw_env = TurnBasedGame
parallel_env = ParallelGame


def env(config: Config = DYNAMIC, render_mode: str | None = None) -> AECEnv:
    return InOrder(raw_env(config, render_mode))
