"""One game at a time: what the turn-based and the parallel environment have in common."""

import secrets
from typing import Any

import numpy as np
from gymnasium import spaces

from envs.actions import read_action
from envs.config import Config
from envs.describe import describe_observation
from envs.errors import InputError
from envs.generator import generate_scenario
from envs.layout import FRAMES, SLOTS
from envs.rules import Games
from envs.scenario import Scenario
from envs.seeding import derive_seed
from envs.spaces import action_space, observation_space

PLAYERS = ("player_0", "player_1")
RENDER_MODES = ["human", "rgb_array", "ansi"]
_STATE_SIZE = 2 * SLOTS * (FRAMES * 3 + 4) + 7


class Table:
    """Deals scenarios, takes moves and renders. Holds nothing that cannot be copied or pickled."""

    games: Games

    def __init__(self, config: Config, render_mode: str | None) -> None:
        if render_mode not in (None, *RENDER_MODES):
            raise InputError(f"render_mode must be one of {', '.join(RENDER_MODES)}, not {render_mode!r}")
        self.config, self.render_mode = config, render_mode
        self.possible_agents = list(PLAYERS)
        self.observation_spaces: dict[str, spaces.Space] = {player: observation_space(config) for player in PLAYERS}
        self.action_spaces: dict[str, spaces.Space] = {player: action_space() for player in PLAYERS}
        self.state_space = spaces.Box(-3, max(5, config.turns, config.max_moves), (_STATE_SIZE,), np.float32)
        self._seed, self._index = secrets.randbits(62), -1
        self._chat: list[tuple[int, str]] = []
        self._window_open = False

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def _deal(self, seed: int | None, options: dict[str, Any] | None) -> None:
        """Start scenario 0 of `seed`, or with no seed the next scenario of the last one."""
        self._seed, self._index = (self._seed, self._index + 1) if seed is None else (int(seed), 0)
        scenario, opener = (options or {}).get("scenario"), (options or {}).get("opener")
        if scenario is None:
            scenario = generate_scenario(self._seed, self._index, self.config)
        if not isinstance(scenario, Scenario):
            raise InputError(f"options['scenario'] must be a Scenario, not {type(scenario).__name__}")
        seeds = [derive_seed("game", self._seed, self._index)]
        self.games = Games([scenario], self.config, seeds, None if opener is None else [opener])
        self._chat, self._mover, self._done = [], int(self.games.mover[0]), False

    def _move(self, action: Any) -> float:
        message, select = read_action(action)
        if message:
            self._chat.append((self._mover, message))
        reward, self._mover, self._done = self.games.step_one(0, select, message)
        if self.render_mode == "human":
            self.render()
        return float(reward)

    def state(self) -> np.ndarray:
        """Both players' view arrays, then turn, moves, mover, score, ending and both picks, in one flat array."""
        games, seen = self.games, [self.games.observe(player, 0) for player in (0, 1)]
        views = [value for observation in seen for value in observation.values() if value.ndim]
        counters = [games.turn, games.moves, games.mover, games.score, games.ending, games.picks]
        return np.concatenate([np.ravel(part) for part in views + counters], dtype=np.float32)

    def render(self) -> np.ndarray | str | None:
        """`ansi` tells the mover's view in words. The other modes draw both views, for a spectator."""
        if self.render_mode is None:
            return None
        if self.render_mode == "ansi":
            return describe_observation(self.games.observation(0, self._mover))
        from envs import draw  # pygame loads only to draw

        picture = draw.draw_table(
            [self.games.observation(0, player) for player in (0, 1)], int(self.games.score[0]), self._chat
        )
        if self.render_mode == "rgb_array":
            return draw.to_array(picture)
        draw.show(picture)
        self._window_open = True
        return None

    def close(self) -> None:
        if self._window_open:
            from envs import draw

            draw.close_window()
            self._window_open = False
