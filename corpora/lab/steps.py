"""A step file: a protocol's sentences, each with the time at which it starts and ends."""

from pathlib import Path
from typing import NamedTuple

from corpora.lab.rows import read_rows
from envs.errors import InputError

COLUMNS = ("start", "end", "sentence")


class Step(NamedTuple):
    start: float
    end: float
    sentence: str
    verb: str | None = None


def read_steps(path: Path) -> list[Step]:
    """In order of time. Without a `verb` column, a step's verb is its first word."""
    steps = []
    for row in read_rows(path, "steps", COLUMNS):
        start, end, sentence = row.seconds("start"), row.seconds("end"), row.text("sentence")
        if end < start:
            raise InputError(f"{row.place}: the step ends at {end:g} s, before it starts at {start:g} s")
        if not sentence:
            raise InputError(f"{row.place}: the step has no sentence")
        steps.append(Step(start, end, sentence, (row.text("verb") or sentence.split()[0].strip(".,;:")).lower()))
    if not steps:
        raise InputError(f"{path}: the file has no steps")
    return sorted(steps)
