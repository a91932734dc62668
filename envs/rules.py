"""The rules, once, on arrays with a batch axis."""

import copy
import importlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from envs.config import DYNAMIC, Config
from envs.errors import InputError
from envs.layout import MESSAGE_LIMIT, NO_PICK, Array, View
from envs.scenario import Scenario
from envs.seeding import derive_seed
from envs.views import NO_DOT, Views, make_views

ENDINGS = ("unfinished", "completed", "miss", "out_of_moves")
UNFINISHED, COMPLETED, MISS, OUT_OF_MOVES = range(4)
_NOT_PICKED = NO_DOT - 1


class Games:
    """A batch of games, one for each scenario. A finished game is inert.

    `seeds` shuffle each game's slots and, unless `openers` are given, decide who opens. The arrays are NumPy's, or
    torch tensors on `device` if one is named. These have a row for each game:

    - `mover`: whose move it is, 0 or 1
    - `turn`, `moves`: the turn from 0, and the moves made in it
    - `picks` (games, 2): each player's slot in this turn, or 7
    - `score`, `done`, and `ending`, an index into `ENDINGS`
    """

    def __init__(
        self,
        scenarios: Sequence[Scenario],
        config: Config = DYNAMIC,
        seeds: Sequence[int] | None = None,
        openers: Sequence[int] | None = None,
        device: Any = None,
    ) -> None:
        count = len(scenarios)
        seeds = range(count) if seeds is None else seeds
        openers = [derive_seed("opener", seed) & 1 for seed in seeds] if openers is None else openers
        if not count or len(seeds) != count or len(openers) != count or any(o not in (0, 1) for o in openers):
            raise InputError("games need at least one scenario, and for each a seed and an opener that is 0 or 1")
        self.scenarios, self.config, self.device = scenarios, config, device
        turns = [min(scenario.turns, config.turns) for scenario in scenarios]
        self.views = Views(*map(self.array, make_views(scenarios, seeds, max(turns))))
        self.rows, self.turns = self.array(np.arange(count)), self.array(np.array(turns))
        self.mover = self.array(np.array(openers, np.int64))
        self.turn, self.moves, self.score, self.ending = (self.array(np.zeros(count, np.int64)) for _ in range(4))
        self.done = self.array(np.zeros(count, bool))
        self.picks = self.array(np.full((count, 2), NO_PICK))
        self.last_dots = self.array(np.full((count, max(turns)), _NOT_PICKED))  # agreed on before each turn
        self._last_said = np.full((count, 2), "", object)

    def __len__(self) -> int:
        return len(self.scenarios)

    @property
    def _xp(self) -> Any:
        return np if self.device is None else importlib.import_module("torch")

    def array(self, values: Any) -> Array:
        """`values` as the kind of array that these games use."""
        return self._xp.asarray(values, device=self.device)

    def step(self, select: Array, messages: Sequence[str] | None = None, where: Array | None = None) -> Array:
        """Make each game's move, or only those marked in `where`. Returns the reward that both players get.

        `select` holds a slot from 0 to 6; anything else leaves the mover's pick as it is. Callers that carry the
        text themselves leave `messages` out, and deliver a move's message only where `moves` is above 0 after it.
        """
        xp, rows, mover = self._xp, self.rows, self.mover
        moving = ~self.done if where is None else ~self.done & where
        picking = moving & (select >= 0) & (select < NO_PICK)
        self.picks[rows, mover] = xp.where(picking, select, self.picks[rows, mover])
        self.moves = self.moves + moving
        self.mover = mover ^ moving
        if messages is not None:
            self._say(messages, to_numpy(moving), to_numpy(mover))

        first, second = self.picks[:, 0], self.picks[:, 1]
        settled = moving & (first != NO_PICK) & (second != NO_PICK)
        over = settled | (moving & (self.moves >= self.config.max_moves))
        if xp is np and not over.any():  # on a device, asking would cost more than going on
            return over * 1
        dot = self.views.dot[rows, self.turn, 0, first]
        won = settled & (dot == self.views.dot[rows, self.turn, 1, second])
        self.score = self.score + won
        goes_on = won & (self.score < self.turns)
        ends = over & ~goes_on
        self.done = self.done | ends
        self.ending = self.ending + ends * (OUT_OF_MOVES - 1 * settled - 1 * won)
        self.turn = self.turn + goes_on
        self.moves = self.moves * ~goes_on
        self.picks = xp.where(goes_on[:, None], NO_PICK, self.picks)
        self.last_dots[rows, self.turn] = xp.where(goes_on, dot, self.last_dots[rows, self.turn])
        if messages is not None:
            self._last_said[to_numpy(goes_on)] = ""
            undelivered = np.flatnonzero(to_numpy(over))
            self._last_said[undelivered, to_numpy(mover)[undelivered]] = ""
        return won * 1

    def _say(self, messages: Sequence[str], moving: np.ndarray, mover: np.ndarray) -> None:
        if len(messages) != len(self):
            raise InputError(f"{len(messages)} messages were given for {len(self)} games")
        for row in moving.nonzero()[0].tolist():
            self._last_said[row, mover[row]] = messages[row][:MESSAGE_LIMIT]

    def view(self, rows: Array, turn: Array, player: Array) -> View:
        """What `player` sees in a turn that its game has reached."""
        views, at = self.views, (rows, turn, player)
        appearance, last_dot = views.appearance[at], self.last_dots[rows, turn]
        was_selected = self._xp.asarray(views.dot[at] == last_dot[..., None], dtype=self._xp.int8)
        return View(
            views.position[at],
            views.visible[at],
            appearance[..., 0],
            appearance[..., 1],
            was_selected,
            views.was_selectable[at],
        )

    def observe(self, player: Array | None = None, rows: Array | None = None) -> dict[str, Array]:
        """The numeric keys of the observation of `player` (default: the mover) in `rows` (default: all games)."""
        rows = self.rows if rows is None else rows
        player = self.mover[rows] if player is None else player
        turn = self.turn[rows]
        return self.view(rows, turn, player)._asdict() | {
            "turn": turn,
            "moves_left": self.config.max_moves - self.moves[rows],
            "my_move": ((self.mover[rows] == player) & ~self.done[rows]) * 1,
            "my_pick": self.picks[rows, player],
            "partner_selected": (self.picks[rows, 1 - player] != NO_PICK) * 1,
        }

    def observation(self, row: int, player: int) -> dict[str, Any]:
        """One player's whole observation in one game, message included, sharing no memory with the games."""
        seen = {key: to_numpy(value) for key, value in self.observe(player, row).items()}
        alone = {key: value.copy() if value.ndim else int(value) for key, value in seen.items()}
        return alone | {"message": self._last_said[row, 1 - player]}

    def on_host(self) -> "Games":
        """These games with NumPy arrays."""
        moved = copy.copy(self)
        moved.device, moved.views = None, Views(*map(to_numpy, self.views))
        for name in ("rows", "turns", "mover", "turn", "moves", "score", "ending", "done", "picks", "last_dots"):
            setattr(moved, name, to_numpy(getattr(self, name)))
        return moved

    def dot_id(self, row: int, turn: int, player: int, slot: int) -> int:
        """The scenario's id for the dot in a slot: for records and teachers, not for players."""
        return self.scenarios[row].dot_ids[int(self.views.dot[row, turn, player, slot])]


def to_numpy(array: Array) -> np.ndarray:
    return array if isinstance(array, np.ndarray | np.generic) else array.cpu().numpy()  # type: ignore[return-value]
