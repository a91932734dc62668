"""Cutting a track into steps so that every object handled is in one."""

from collections.abc import Sequence

from agents.lab.windows import Window
from corpora.lab.tracks import Frame

PAUSE = 6.0  # seconds: longer than the 4 between BioVL2's frames, shorter than the 7 between two of its steps
MOST_OBJECTS = 4  # 99% of WLP's short sentences have no more


def segment(frames: Sequence[Frame], pause: float = PAUSE) -> list[Window]:
    """A window for each step, with its objects in the order in which they were taken up."""
    steps: list[Window] = []
    since = 0.0  # when the step last gained an object
    for index, (time, objects) in enumerate(frames):
        new = tuple(name for name in objects if not steps or name not in steps[-1].objects)
        gap = time - frames[index - 1].time
        if not steps:
            joins = False
        elif len(new) < len(objects):
            # Something of this step is in hand still, or again after a frame or two were missed.
            joins = gap <= 2 * pause and (not new or len(steps[-1].objects) + len(new) <= 3 * MOST_OBJECTS)
        else:
            # A step goes straight from one object to the next, and does not dwell long on the first.
            joins = gap <= pause and time - since <= 3 * pause and len(steps[-1].objects) + len(new) < MOST_OBJECTS
        if joins:
            steps[-1] = Window(steps[-1].first, index, steps[-1].objects + new)
        else:
            steps.append(Window(index, index, objects))
        since = time if new or not joins else since
    return [
        step._replace(objects=step.objects[first : first + MOST_OBJECTS])
        for step in steps
        for first in range(0, len(step.objects), MOST_OBJECTS)
    ]
