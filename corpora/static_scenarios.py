"""OneCommon's `shared_N.txt`: two still views a scenario, which we join into one world."""

from pathlib import Path

import numpy as np

from corpora.files import read_text
from corpora.onecommon import parse_dots
from envs.errors import InputError
from envs.layout import PICKABLE, SHADE_CENTRE, SHADE_SCALE, SIZE_CENTRE, SIZE_SCALE
from envs.scenario import Scenario


def read_static(path: Path) -> list[Scenario]:
    lines = [(number, line.split()) for number, line in enumerate(read_text(path).split("\n"), 1) if line.strip()]
    scenarios = []
    for start in range(0, len(lines), 5):
        block = [fields for _, fields in lines[start : start + 5]]
        try:
            if [len(fields) for fields in block] != [1, 28, 28, PICKABLE, PICKABLE]:
                raise ValueError("a static scenario is five lines: an id, two of 28 numbers and two of 7 dot ids")
            views = [dict(zip(map(int, block[3 + p]), parse_dots(block[1 + p]), strict=True)) for p in (0, 1)]
            scenarios.append(_static_scenario(block[0][0], views))
        except ValueError as error:
            raise InputError(f"line {lines[start][0]}: {error}") from None
    return scenarios


def _static_scenario(name: str, views: list[dict[int, np.ndarray]], radius: float = 0.25) -> Scenario:
    """Lay the two views over each other by their shared dots."""
    shared = [dot for dot in views[0] if dot in views[1]]
    if not shared:
        raise ValueError("the two views share no dot")
    centres = np.array([(0, 0), np.mean([views[0][dot][:2] - views[1][dot][:2] for dot in shared], axis=0)])
    ids = sorted(views[0] | views[1])
    dots = np.array([views[0][dot] if dot in views[0] else views[1][dot] + [*centres[1], 0, 0] for dot in ids])
    places, seen = dots[:, :2], np.array([[dot in view for dot in ids] for view in views])
    # The file rounds to whole pixels, which puts a few dots just on the wrong side of a rim.
    for _ in range(100):
        distances = np.linalg.norm(places - centres[:, None], axis=-1)
        wrong = np.where(seen, distances > 0.9999, distances < 1.0001)
        if not wrong.any():
            break
        nudges = np.where(seen, -2e-4, 2e-4) * wrong
        places = places + (nudges[..., None] * (places - centres[:, None])).sum(0)
    else:
        raise ValueError("the two views cannot be parts of one world")
    return Scenario(
        name,
        tuple(ids),
        np.stack([places * radius] * 2),
        np.zeros((2, len(ids))),
        np.zeros((1, len(ids), 2, 2)),
        np.rint(dots[:, 3] * SHADE_SCALE + SHADE_CENTRE).astype(np.int64),
        np.rint(dots[:, 2] * SIZE_SCALE + SIZE_CENTRE).astype(np.int64),
        np.stack([centres * radius] * 2),
        radius,
    )
