"""The file that a person's games are added to."""

import os
from pathlib import Path

from corpora.games import Game, read_games
from envs.errors import InputError
from sim.play.keeper import Keeper


class Record:
    """A game that cannot be written is kept, and tried again with the next one and on leaving."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.saved = 0
        self.failure: str | None = None
        self._waiting: list[bytes] = []
        self._require_usable()
        self._keeper = Keeper(self.path)

    def _require_usable(self) -> None:
        """Find out now, and not after a game has been played."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a+b") as file:
            if not file.seek(0, os.SEEK_END):
                return
            if next(read_games([self.path])).config is None:
                raise InputError(f"{self.path}: holds games in the authors' form, which ours cannot be added to")
            file.seek(-1, os.SEEK_END)
            if file.read() != b"\n":
                raise InputError(f"{self.path}: its last line is cut; remove that line, or give another --out")

    def hold(self, game: Game) -> None:
        """The game in progress, to be added should the program be ended by force."""
        self._keeper.hold(game.line())

    def add(self, game: Game) -> None:
        self._keeper.release()
        self._waiting.append(game.line())
        self._write()

    def close(self) -> None:
        self._keeper.dismiss()
        if self._waiting:
            self._write()
        if self._waiting:
            raise InputError(f"{self.path}: {self.failure}; {len(self._waiting)} of your games could not be added")

    def _write(self) -> None:
        try:
            with self.path.open("ab", buffering=0) as file:
                size, unwritten = file.tell(), b"".join(self._waiting)
                try:
                    while unwritten:
                        unwritten = unwritten[file.write(unwritten) :]
                finally:
                    if unwritten and file.tell() > size:  # half a line would spoil the file for every reader
                        file.truncate(size)
        except OSError as error:
            self.failure = error.strerror
        else:
            self.saved, self._waiting, self.failure = self.saved + len(self._waiting), [], None
