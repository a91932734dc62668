"""The papers' windows: runs of 1 to 3 frames, and the sequences of objects that each offers."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from corpora.lab.tracks import Frame
from envs.errors import InputError

LONGEST = 3
MOST_IN_HAND = 12  # four times BioVL2's most; a window has up to the cube of this many sequences


class Crowded(InputError):
    """A frame has too many objects to try every sequence of them. The caller knows which file it is in."""


class Window(NamedTuple):
    """Frames `first` to `last` of those in which something is handled, and the objects to write about."""

    first: int
    last: int
    objects: tuple[str, ...]


def object_sequences(frames: Sequence[Frame]) -> Iterator[Window]:
    """Section 4.1: every way to take one object from each frame of a window."""
    for first, (time, handled) in enumerate(frames):
        if len(handled) > MOST_IN_HAND:
            raise Crowded(
                f"{len(handled)} objects at {time:g} s, where the papers' windows take "
                f"{MOST_IN_HAND} a frame; use --model careful"
            )
        for last in range(first, min(first + LONGEST, len(frames))):
            for objects in itertools.product(*(frame.objects for frame in frames[first : last + 1])):
                yield Window(first, last, objects)


def object_sets(frames: Sequence[Frame]) -> list[Window]:
    """The same as sets, which is how the encoder reads them."""
    sets = (window._replace(objects=tuple(sorted(set(window.objects)))) for window in object_sequences(frames))
    return list(dict.fromkeys(sets))
