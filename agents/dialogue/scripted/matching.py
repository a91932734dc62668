"""How well a description fits each dot, as a likelihood ratio: 1 is the fit of a dot drawn at random."""

import cmath
import math
from collections.abc import Callable

from agents.dialogue.percepts import Dot, Scene, angle_between
from agents.dialogue.scripted.meaning import Description, Neighbour
from agents.dialogue.scripted.noticing import EXTREMES, nearest
from envs.layout import PICKABLE

Fit = Callable[[float], float]


def _band(low: float, high: float, blur: float, span: tuple[float, float] = (-1, 1)) -> Fit:
    """Fits between `low` and `high` and fades outside, since speakers draw their lines in different places."""

    def fit(value: float) -> float:
        return 0.004 + math.exp(-0.5 * (max(low - value, value - high, 0) / blur) ** 2)

    mean = sum(fit(span[0] + (span[1] - span[0]) * step / 40) for step in range(41)) / 41
    return lambda value: fit(value) / mean


def _levels(middle: float, notable: float, extreme: float, blur: float) -> dict[int, Fit]:
    bands = {-2: (-9, -extreme), -1: (-0.8, -notable), 0: (-middle, middle), 1: (notable, 0.8), 2: (extreme, 9)}
    return {level: _band(*band, blur) for level, band in bands.items()}


_SIZE, _SHADE = _levels(0.1, 0.4, 0.85, 0.21), _levels(0.15, 0.3, 0.7, 0.15)
_SPEED = {-2: _band(0, 0.17, 0.07, (0, 1.3)), -1: _band(0.15, 0.45, 0.1, (0, 1.3)), 1: _band(0.9, 9, 0.13, (0, 1.3))}
_AIM, _ROUGH_AIM = _band(0, 20, 13, (0, 180)), _band(0, 25, 30, (0, 180))
_CURVED = {True: _band(50, 180, 18, (0, 110)), False: _band(0, 20, 15, (0, 110))}
_CLOSE = _band(0, 0.5, 0.22, (0.2, 1.6))


def fits(scene: Scene, said: Description) -> list[float]:
    return [_fit(scene, slot, said) for slot in range(PICKABLE)]


def _fit(scene: Scene, slot: int, said: Description) -> float:
    dot = scene.dots[slot]
    ratio = _looks(dot, said.size, said.shade) * _motion(dot, said)
    for name in said.extremes:
        behind = max(map(EXTREMES[name], scene.dots[:PICKABLE])) - EXTREMES[name](dot)
        ratio *= 0.02 + 4 * math.exp(-5 * behind)
    if said.alone:
        ratio *= 2 if nearest(scene, slot)[0][0] > 0.5 else 0.4
    if said.place is not None:  # the views differ by half a radius or so
        place = 0 if said.place == 8 else _towards(said.place) * 0.7
        ratio *= 0.15 + 2 * math.exp(-(abs((dot.end or 0j) - place) ** 2) / 0.7)
    for neighbour in said.neighbours:
        ratio *= _neighbour(scene, slot, neighbour)
    return ratio


def _towards(point: int) -> complex:
    return cmath.rect(1, point * math.pi / 4)


def _looks(dot: Dot, size: int | None, shade: int | None) -> float:
    return (1 if size is None else _SIZE[size](dot.size)) * (1 if shade is None else _SHADE[shade](dot.shade))


def _motion(dot: Dot, said: Description) -> float:
    if not dot.steps_seen or not dot.speed:
        return 1.0 if not said.enters else 1.5
    ratio = 1.0 if said.speed is None else _SPEED[said.speed](dot.speed)
    whole = dot.steps_seen > 6 and not said.enters  # or else we saw different parts of its path
    for point, vector in ((said.direction, dot.shift), (said.first_leg, dot.first_leg), (said.last_leg, dot.last_leg)):
        if point is not None:
            angle = angle_between(vector, _towards(point))
            ratio *= 0.85 * _AIM(angle) + 0.15 * _ROUGH_AIM(angle) if whole else _ROUGH_AIM(angle)
    if said.curved is not None and whole:
        ratio *= 0.1 + _CURVED[said.curved](dot.bend)
    return ratio * (1.4 if dot.start is None else 0.7) if said.enters else ratio


def _neighbour(scene: Scene, slot: int, said: Neighbour) -> float:
    dot = scene.dots[slot]
    here = dot.start if said.at_start else dot.end
    if here is None:
        return 0.8
    total = 0.0
    for index, other in enumerate(scene.dots):
        there = other.start if said.at_start else other.end
        if index == slot or (said.is_last_pick and index != scene.last_pick):
            continue
        if there is None:
            total += 0.6 * said.is_last_pick
            continue
        ratio = _CLOSE(abs(here - there)) * _looks(other, said.size, said.shade)
        if said.side is not None:
            ratio *= _AIM(angle_between(here - there, _towards(said.side)))
        for sign, difference in ((said.bigger, other.size - dot.size), (said.lighter, other.shade - dot.shade)):
            ratio *= 1 if not sign else 2 if sign * difference > 0.15 else 0.03
        total += ratio if said.is_last_pick else ratio / 6
    # The speaker's neighbour may lie beyond my rim.
    expected = abs(here) + 0.15 if said.side is None else abs(here - 0.42 * _towards(said.side))
    return total + 0.02 + 0.6 / (1 + math.exp(-10 * (expected - 1)))
