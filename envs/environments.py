"""The PettingZoo faces of the rules."""

from typing import Any

from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils.wrappers import OrderEnforcingWrapper

from envs.config import DYNAMIC, Config
from envs.errors import InputError
from envs.table import PLAYERS, RENDER_MODES, Table


class TurnBasedGame(Table, AECEnv):
    """Dynamic-OneCommon (Udagawa and Aizawa): keep picking the same dot as a partner whose view only overlaps yours.

    Each turn the views shift and the dots move. Each player then sees 7 dots, of which 4 to 6 are in both views.
    `player_0` and `player_1` alternate, across turns too, and the seed decides who opens.

    An action is `{"message": str, "select": 0..7}`. "" is silence, and 7 leaves one's pick as it is. A pick may be
    changed. The turn is settled when both have picked, and the settling move's message is not delivered. The same
    dot gives both a reward of 1, so each player's return is the score. A miss, 20 moves without two picks, or the
    end of the fifth turn terminates the game.

    An observation has a row for each of 20 slots, shuffled for each player and turn. Slots 0 to 6 can be picked; the
    others hold dots that have left the view. Frames 0 to 5 show the view's shift and 6 to 15 the dots' motion.

    - `position` (20, 16, 2): in view radii from the view's centre, +y down; 0 where unseen
    - `visible` (20, 16)
    - `size`, `shade` (20,): (radius in pixels - 10) / 3 and (grey - 128) / 75; a higher shade is lighter
    - `was_selected`, `was_selectable` (20,): this player's, in the turn before
    - `turn`, from 0, and `moves_left` to both players in it
    - `my_move`, `my_pick` (7 for none), `partner_selected`
    - `message`: what the partner said in its last move of this turn

    `reset(seed=..., options={"scenario": s, "opener": 0})` takes each of the three optionally.
    """

    metadata = {
        "name": "dynamic_onecommon_v0",
        "render_modes": RENDER_MODES,
        "is_parallelizable": False,
        "render_fps": 2,
    }

    def __init__(self, config: Config = DYNAMIC, render_mode: str | None = None) -> None:
        Table.__init__(self, config, render_mode)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._deal(seed, options)
        self.agents = list(PLAYERS)
        self.rewards, self._cumulative_rewards = dict.fromkeys(PLAYERS, 0.0), dict.fromkeys(PLAYERS, 0.0)
        self.terminations, self.truncations = dict.fromkeys(PLAYERS, False), dict.fromkeys(PLAYERS, False)
        self.infos: dict[str, dict[str, Any]] = {player: {} for player in PLAYERS}
        self.agent_selection = PLAYERS[self._mover]

    def observe(self, agent: str) -> dict[str, Any]:
        return self.games.observation(0, PLAYERS.index(agent))

    def step(self, action: Any) -> None:
        if self._done:
            self._was_dead_step(action)
            return
        reward = self._move(action)
        self.rewards = dict.fromkeys(PLAYERS, reward)
        self._cumulative_rewards[self.agent_selection] = reward
        self.agent_selection = PLAYERS[self._mover]
        self._cumulative_rewards[self.agent_selection] += reward
        if self._done:
            self.terminations = dict.fromkeys(PLAYERS, True)


class InOrder(OrderEnforcingWrapper):
    """PettingZoo's checks on the order of calls. Its way of passing attributes on costs more than a move does."""

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        return self.env.last(observe) if self._has_reset else super().last(observe)

    def __str__(self) -> str:
        return str(self.env)


class ParallelGame(Table, ParallelEnv):
    """The game of `TurnBasedGame` in the parallel API. A step is one move; the waiting player's action is ignored."""

    metadata = {"name": "dynamic_onecommon_v0", "render_modes": RENDER_MODES, "render_fps": 2}

    def __init__(self, config: Config = DYNAMIC, render_mode: str | None = None) -> None:
        Table.__init__(self, config, render_mode)
        self.agents: list[str] = []

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[dict, dict]:
        self._deal(seed, options)
        self.agents = list(PLAYERS)
        return self._observations(), {player: {} for player in PLAYERS}

    def step(self, actions: dict[str, Any]) -> tuple[dict, dict, dict, dict, dict]:
        if not self.agents:
            return {}, {}, {}, {}, {}
        mover = PLAYERS[self._mover]
        if mover not in actions:
            raise InputError(f"it is {mover}'s move, but there is no action for {mover}")
        rewards = dict.fromkeys(PLAYERS, self._move(actions[mover]))
        done = self._done
        self.agents = [] if done else self.agents
        infos: dict[str, dict] = {player: {} for player in PLAYERS}
        return self._observations(), rewards, dict.fromkeys(PLAYERS, done), dict.fromkeys(PLAYERS, False), infos

    def _observations(self) -> dict[str, dict[str, Any]]:
        return {player: self.games.observation(0, index) for index, player in enumerate(PLAYERS)}
