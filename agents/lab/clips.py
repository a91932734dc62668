"""The frames of a video that stand for spans of a track."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from corpora.lab.tracks import PERIOD
from corpora.video import read_frames
from envs.errors import InputError

RATE = 4.0  # frames a second to choose from
MARGIN = PERIOD / 2  # a frame of a track stands for the seconds on either side of it

Pixels = NDArray[np.uint8]


def clips(
    video: Path, spans: Sequence[tuple[float, float]], count: int, side: int
) -> Iterator[tuple[tuple[float, float], Pixels]]:
    """`count` evenly spaced frames of each span, in one pass over the video that holds only the frames still needed."""
    ticks = {
        (start, end): (np.linspace(max(0, start - MARGIN), end + MARGIN, count) * RATE).round().astype(int).tolist()
        for start, end in spans
    }
    waiting = sorted(ticks, key=lambda span: -ticks[span][-1])
    needed_until = {tick: ticks[span][-1] for span in reversed(waiting) for tick in ticks[span]}
    held: dict[int, Pixels] = {}
    for tick, frame in enumerate(read_frames(video, RATE, side)):
        if tick in needed_until:
            held = {old: pixels for old, pixels in held.items() if needed_until[old] >= tick} | {tick: frame.pixels}
        while waiting and ticks[waiting[-1]][-1] == tick:
            span = waiting.pop()
            yield span, np.stack([held[wanted] for wanted in ticks[span]])
        if not waiting:
            return
    if waiting and waiting[0][1] > frame.time + MARGIN:
        raise InputError(f"{video}: it ends at {frame.time:g} s, but the track goes on to {waiting[0][1]:g} s")
    for span in waiting:
        yield span, np.stack([held.get(wanted, frame.pixels) for wanted in ticks[span]])
