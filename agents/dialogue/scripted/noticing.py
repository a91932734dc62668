"""From a dot to the things worth saying about it."""

import cmath
import random
from collections.abc import Callable

from agents.dialogue.percepts import Dot, Scene
from agents.dialogue.scripted.habits import Habits
from agents.dialogue.scripted.meaning import ONE_WORD, Description, Neighbour
from envs.describe import compass_point
from envs.layout import NO_PICK, PICKABLE

EXTREMES: dict[str, Callable[[Dot], float]] = {
    "largest": lambda dot: dot.size,
    "smallest": lambda dot: -dot.size,
    "lightest": lambda dot: dot.shade,
    "darkest": lambda dot: -dot.shade,
    "fastest": lambda dot: dot.speed,
    "slowest": lambda dot: -dot.speed if dot.steps_seen else -9,
}


def nearest(scene: Scene, slot: int) -> list[tuple[float, int]]:
    """The other pickable dots, with their distances, nearest first."""
    here = scene.dots[slot].end or 0j
    return sorted(
        (abs((dot.end or 0j) - here), other) for other, dot in enumerate(scene.dots[:PICKABLE]) if other != slot
    )


class Noticer:
    """Judges one scene by one player's habits."""

    def __init__(self, scene: Scene, habits: Habits, rng: random.Random) -> None:
        self.scene, self.habits, self.rng = scene, habits, rng

    def looks(self, slot: int) -> Description:
        dot = self.scene.dots[slot]
        return Description(
            self._level(dot.size + self.habits.size_bias, 0.25, 0.75),
            self._level(dot.shade + self.habits.shade_bias, 0.22, 0.65),
        )

    def motion(self, slot: int, into: Description | None = None) -> Description:
        dot, habits, said = self.scene.dots[slot], self.habits, Description() if into is None else into
        if not self.scene.moving:
            return said
        said.enters = dot.start is None and (dot.steps_seen < 5 or self._flourish())
        if dot.steps_seen < 2:
            return said
        if dot.speed < 0.17 and abs(dot.shift) < 0.17:
            said.speed = -2
            return said
        said.speed = 1 if dot.speed > habits.fast else -1 if dot.speed < habits.slow else None
        if dot.bend > 50 and dot.steps_seen > 5 and self._flourish(2):
            said.first_leg = self._point(dot.first_leg) if self.rng.random() < 0.65 else None
            said.last_leg = self._point(dot.last_leg)
            return said
        said.direction = self._point(dot.shift)
        if dot.steps_seen > 5 and (dot.bend > 55 or (dot.bend < 15 and self._flourish())):
            said.curved = dot.bend > 55
        return said

    def whole(self, slot: int) -> Description:
        """Size, shade and motion, less what a terse player leaves out and with what a wordy one adds."""
        dot, said = self.scene.dots[slot], self.motion(slot, self.looks(slot))
        if self.rng.random() < self.habits.terse:
            setattr(said, self.rng.choice(["size", "shade", "direction"]), None)
        if self.rng.random() < 2 * self.habits.terse:
            said.speed, said.curved = None, None
        for name, measure in EXTREMES.items():
            others = [measure(other) for index, other in enumerate(self.scene.dots[:PICKABLE]) if index != slot]
            if not said.extremes and measure(dot) > max(others) + 0.1 and self._flourish():
                said.extremes.append(name)
        said.alone = nearest(self.scene, slot)[0][0] > 0.6 and self._flourish()
        if self._flourish(0.6):
            said.place = 8 if abs(dot.end or 0j) < 0.4 else self._point(dot.end or 0j)
        return said

    def standing_out(self) -> tuple[int, Description] | None:
        """A dot that one word tells from all the others: "the fast one", "the darkest"."""
        names = [name for name in EXTREMES if self.scene.moving or "speed" not in ONE_WORD[name]]
        for name in self.rng.sample(names, len(names)):
            *_, (second, _), (first, slot) = sorted((EXTREMES[name](self.scene.dots[s]), s) for s in range(PICKABLE))
            if first > second + 0.2:
                return slot, Description(extremes=[name]) if self.rng.random() < 0.35 else Description(**ONE_WORD[name])
        return None

    def neighbour(self, slot: int, rank: int = 0) -> tuple[Neighbour, int]:
        """A dot to place this one by (the nearest, for rank 0), and its slot if it is seen to the end."""
        scene, dot = self.scene, self.scene.dots[slot]
        if rank == 0 and scene.moving and self._flourish(1.3) and (other := self._remembered_neighbour(slot)):
            return other, NO_PICK
        distance, anchor = nearest(scene, slot)[rank]
        looks, beside = self.looks(anchor), scene.dots[anchor]
        side = None if distance < 0.45 and self._flourish() else self._point((dot.end or 0j) - (beside.end or 0j))
        said = Neighbour(side, False, looks.size, looks.shade)
        if abs(beside.size - dot.size) > 0.3 and self._flourish():
            said.size, said.bigger = None, 1 if beside.size > dot.size else -1
        if abs(beside.shade - dot.shade) > 0.3 and self._flourish():
            said.shade, said.lighter = None, 1 if beside.shade > dot.shade else -1
        if self.rng.random() < self.habits.terse:
            setattr(said, self.rng.choice(["size", "shade"]), None)
        return said, anchor

    def _remembered_neighbour(self, slot: int) -> Neighbour | None:
        """The last pick if it is close by, or whatever the dot started next to."""
        dots, old = self.scene.dots, self.scene.last_pick
        for at_start, when in ((False, "end"), (True, "start")) if old not in (None, slot) else ():
            here, there = getattr(dots[slot], when), getattr(dots[old or 0], when)
            if here is not None and there is not None and abs(here - there) < 0.7:
                side = None if abs(here - there) < 0.45 and self.rng.random() < 0.5 else self._point(here - there)
                return Neighbour(side, at_start, is_last_pick=True)
        start = dots[slot].start
        if start is None:
            return None
        others = [
            (abs(dot.start - start), index) for index, dot in enumerate(dots) if dot.start is not None and index != slot
        ]
        distance, other = min(others, default=(9.0, 0))
        if distance > 0.55:
            return None
        looks = self.looks(other)
        side = None if self.rng.random() < 0.6 else self._point(start - (dots[other].start or 0j))
        return Neighbour(side, True, looks.size, looks.shade)

    def _flourish(self, weight: float = 1.0) -> bool:
        return self.rng.random() < weight * self.habits.flourish

    def _level(self, value: float, notable: float, extreme: float) -> int:
        value = (value + self.rng.gauss(0, self.habits.noise)) * self.habits.contrast
        steps = (abs(value) > notable) + (abs(value) > extreme and not self.habits.coarse)
        return steps if value > 0 else -steps

    def _point(self, vector: complex) -> int:
        vector *= cmath.rect(1, self.rng.gauss(0, 1.5 * self.habits.noise))
        if self.habits.coarse and max(abs(vector.real), abs(vector.imag)) > 1.5 * min(
            abs(vector.real), abs(vector.imag)
        ):
            vector = complex(vector.real, 0) if abs(vector.real) > abs(vector.imag) else complex(0, vector.imag)
        return compass_point(vector.real, vector.imag)
