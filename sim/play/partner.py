"""The agent, on a thread of its own so that the picture never waits for it."""

import threading
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Any

from agents.dialogue.players import OneGame

Action = dict[str, Any]
_PATIENCE_SECONDS = 1.0


class Partner:
    """Calls reach the player in the order they were made. What it raises comes out of `answer`."""

    def __init__(self, player: OneGame) -> None:
        self._player = player
        self._calls: SimpleQueue[tuple[Callable[[Any], Action | None], Any] | None] = SimpleQueue()
        self._answers: SimpleQueue[Action | BaseException] = SimpleQueue()
        # A daemon, unlike an executor's thread, lets the program end while a player hangs.
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def reset(self, seed: int) -> None:
        self._calls.put((self._player.reset, seed))

    def ask(self, observation: dict[str, Any]) -> None:
        self._calls.put((self._player.act, observation))

    def finish(self, outcome: int) -> None:
        self._calls.put((self._player.finish, outcome))

    def answer(self) -> Action | None:
        try:
            answer = self._answers.get_nowait()
        except Empty:
            return None
        if isinstance(answer, BaseException):
            raise answer
        return answer

    def dismiss(self) -> None:
        self._calls.put(None)
        self._thread.join(_PATIENCE_SECONDS)

    def _serve(self) -> None:
        for method, argument in iter(self._calls.get, None):
            try:
                if action := method(argument):
                    self._answers.put(action)
            except BaseException as error:
                self._answers.put(error)
