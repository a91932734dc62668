"""The message being typed."""

import re
import unicodedata

from envs.layout import MESSAGE_LIMIT

_WORD = re.compile(r"\s*\S*")


class Draft:
    """Text with a cursor. What lies between `anchor` and `cursor` is selected."""

    def __init__(self) -> None:
        self.text, self.cursor, self.anchor = "", 0, 0
        self.composing = ""  # what an input method has not handed over yet

    @property
    def selection(self) -> slice:
        return slice(min(self.cursor, self.anchor), max(self.cursor, self.anchor))

    @property
    def message(self) -> str:
        return "" if self.text.isspace() else self.text

    def insert(self, text: str) -> None:
        """Put as much of `text` as the limit allows in the place of the selection."""
        before, after = self.text[: self.selection.start], self.text[self.selection.stop :]
        before += text[: MESSAGE_LIMIT - len(before) - len(after)]
        self.text = before + after
        self.go(len(before))

    def go(self, place: int, selecting: bool = False) -> None:
        self.cursor = min(max(place, 0), len(self.text))
        self.anchor = self.anchor if selecting else self.cursor

    def step(self, way: int, by_word: bool = False, selecting: bool = False) -> None:
        """Move left (-1) or right (1)."""
        if self.cursor != self.anchor and not selecting and not by_word:
            self.go(self.selection.start if way < 0 else self.selection.stop)
            return
        ahead = self.text[self.cursor :] if way > 0 else self.text[: self.cursor][::-1]
        place = self.cursor + way * (len(_WORD.findall(ahead)[0]) if by_word else 1)
        while 0 < place < len(self.text) and unicodedata.combining(self.text[place]):  # an accent stays on its letter
            place += way
        self.go(place, selecting)

    def erase(self, way: int, by_word: bool = False) -> None:
        if self.cursor == self.anchor:
            self.step(way, by_word, selecting=True)
        self.insert("")

    def select_all(self) -> None:
        self.anchor, self.cursor = 0, len(self.text)

    def clear(self) -> None:
        self.text = self.composing = ""
        self.go(0)
