"""Frames of a video, read with PyAV. Callers name their extra with `require_extra(extra, "av")`."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from envs.errors import InputError


class Frame(NamedTuple):
    time: float  # seconds from the first frame
    pixels: NDArray[np.uint8]  # (height, width, 3), RGB, upright


def read_frames(path: Path, rate: float, short_side: int | None = None) -> Iterator[Frame]:
    """The picture on show at 0, 1/rate, 2/rate... seconds, one at a time, shrunk to `short_side` pixels if larger."""
    if not 0 < rate < math.inf:
        raise InputError(f"{path}: frames a second must be above 0, not {rate}")
    tick = 0
    for frame, until in _shown(path):
        pixels = None
        while tick / rate < until - 1e-6 or not tick:
            pixels = _pixels(frame, short_side) if pixels is None else pixels
            yield Frame(tick / rate, pixels)
            tick += 1


def _shown(path: Path) -> Iterator[tuple[Any, float]]:
    """Each decoded frame, with the time at which it leaves the screen."""
    import av

    # An open file rather than its name, which FFmpeg could take for a URL.
    with path.open("rb") as file:
        try:
            with av.open(file, "r") as container:
                if not container.streams.video:
                    raise InputError(f"{path}: not a readable video: it has no pictures")
                stream = container.streams.video[0]
                period = 1 / float(stream.guessed_rate or 25)
                previous, origin, time = None, 0.0, 0.0
                for index, frame in enumerate(container.decode(stream)):
                    time = index * period if frame.time is None else frame.time
                    if previous is None:
                        origin = time
                    else:
                        yield previous, time - origin
                    previous = frame
        except (av.FFmpegError, OSError) as error:
            raise InputError(f"{path}: not a readable video: {error.strerror}") from None
    if previous is None:
        raise InputError(f"{path}: not a readable video: it has no pictures")
    yield previous, time - origin + period


def _pixels(frame: Any, short_side: int | None) -> NDArray[np.uint8]:
    scale = min(1.0, short_side / min(frame.width, frame.height)) if short_side else 1.0
    width, height = round(frame.width * scale), round(frame.height * scale)
    pixels = frame.to_ndarray(width=width, height=height, format="rgb24", interpolation="AREA")
    # Phones store a portrait video on its side, with a note of the turn.
    return np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)))
