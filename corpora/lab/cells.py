"""The cells of one row, as text, numbers and times."""

import json
import re
import unicodedata
from dataclasses import dataclass
from typing import Any

from envs.errors import InputError

MAX_SECONDS = 10_000_000  # months; a clock's timestamp is more

_NUMBER = r"(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d{1,2}|[eE]-\d{3})?"
_CLOCK = re.compile(r"(?:(\d{1,3}):(?=[0-5]?\d:))?(\d{1,4}):([0-5]?\d(?:[.,]\d+)?)")
_JOINER = re.compile(r"(?<=[^\x00-\x7f])[\u200c\u200d](?=[^\x00-\x7f])")


@dataclass(frozen=True)
class Row:
    place: str
    cells: dict[str, Any]
    decimal_mark: str = ""  # "." or ",", if the file shows which it uses

    def text(self, column: str) -> str:
        value = self.cells.get(column)
        if isinstance(value, list | dict | bool):
            raise InputError(f"{self.place}: {column} must be one text or number, not {json.dumps(value)[:40]}")
        return plain_text("" if value is None else str(value))

    def number(self, column: str) -> float:
        return self._number(column, self.text(column), "a number")

    def seconds(self, column: str) -> float:
        text = self.text(column)
        if clock := _CLOCK.fullmatch(text):
            hours, minutes, seconds = (float(part.replace(",", ".")) for part in clock.groups("0"))
            return round(3600 * hours + 60 * minutes + seconds, 6)
        value = self._number(column, re.sub(r"(?<=\d) ?(s|sec|seconds)$", "", text), "seconds or mm:ss")
        if value < 0:
            raise InputError(f"{self.place}: {column} is {text}, before the start of the video")
        if value > MAX_SECONDS:
            raise InputError(f"{self.place}: {column} is {text}, over the limit of {MAX_SECONDS:,} seconds of video")
        return value

    def _number(self, column: str, text: str, expected: str) -> float:
        if not re.fullmatch(f"[-+]?{_NUMBER}", text) or len(text) > 40:
            raise InputError(f"{self.place}: {column} must be {expected}, not {text[:40]!r}")
        grouped = re.fullmatch(r"[-+]?[1-9]\d{0,2}([.,])\d{3}", text)
        if grouped and grouped[1] != self.decimal_mark and isinstance(self.cells[column], str):
            raise InputError(
                f"{self.place}: {column} {text} could be thousands or a decimal; "
                f"write {text.replace(grouped[1], '')} or {text}0"
            )
        return float(text.replace(",", "."))


def plain_text(text: str) -> str:
    """One line, with single spaces, and nothing invisible but the joiners that spell Persian words and emoji."""
    spaced = " ".join(unicodedata.normalize("NFC", text).split())
    if spaced.isprintable():
        return spaced
    joiners = {joiner.start() for joiner in _JOINER.finditer(spaced)}
    return " ".join("".join(c for at, c in enumerate(spaced) if c.isprintable() or at in joiners).split())
