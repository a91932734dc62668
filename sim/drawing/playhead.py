"""Where in a game the picture is, and how that moves with time."""

from collections.abc import Sequence


class Playhead:
    """`lengths` has the seconds of every turn; only turns up to `reached` can be looked at.

    It stops at the end of each turn, unless it `runs_on`.
    """

    def __init__(self, lengths: Sequence[float], reached: int = 0, runs_on: bool = False) -> None:
        self.lengths, self.reached, self.runs_on = lengths, reached, runs_on
        self.turn, self.seconds, self.playing = 0, 0.0, True
        self._stop: float | None = None
        self._linger: float | None = None

    @property
    def at_turn_end(self) -> bool:
        return self.seconds >= self.lengths[self.turn]

    @property
    def at_latest(self) -> bool:
        return self.turn == self.reached and self.at_turn_end

    @property
    def lingering(self) -> bool:
        return self._linger is not None

    def seek(self, turn: int, seconds: float = float("inf")) -> None:
        """Pause at a place, by default the turn's end."""
        if turn > self.reached:
            turn, seconds = self.reached, float("inf")
        self.turn = max(turn, 0)
        self.seconds = min(max(seconds, 0.0), self.lengths[self.turn])
        self.playing, self._stop, self._linger = False, None, None

    def play(self, turn: int, seconds: float = 0.0, stop: float | None = None) -> None:
        self.seek(min(turn, self.reached), seconds)
        self.playing, self._stop = True, stop

    def reach_next(self, linger: float) -> None:
        """Stay on the latest turn's end for `linger` seconds, then play a new turn."""
        self.play(self.reached, float("inf"))
        self.reached, self._linger = self.reached + 1, linger

    def toggle(self) -> None:
        if self.playing:
            self.seek(self.turn, self.seconds)
        elif self.at_latest:
            self.play(0 if self.runs_on else self.turn)
        elif self.at_turn_end:
            self.play(self.turn + 1)
        else:
            self.play(self.turn, self.seconds)

    def advance(self, seconds: float) -> bool:
        """Whether anything has moved."""
        if not self.playing:
            return False
        if self._linger is not None:
            self._linger -= seconds
            if self._linger <= 0:
                self.play(self.reached)
            return True
        stop = self.lengths[self.turn] if self._stop is None else self._stop
        self.seconds = min(self.seconds + seconds, stop)
        if self.seconds == stop:
            self.playing = False
            if self.runs_on and self._stop is None and self.turn < self.reached:
                self.play(self.turn + 1)
        return True
