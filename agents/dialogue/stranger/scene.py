"""What a player makes of its view, and how well each dot fits a description."""

from typing import Any

import numpy as np

from agents.dialogue.stranger.hearing import Description
from agents.dialogue.stranger.lexicon import SHADES, SIZES, SPEEDS
from envs.layout import MOTION_FRAMES, MOTION_START, PICKABLE


def turn_between(a: Any, b: Any) -> Any:
    return np.abs(np.angle(a * np.conj(b)))


def _look_misfit(values: np.ndarray, word: str, scale: dict[str, float]) -> np.ndarray:
    return np.minimum(((values - scale[word]) / 0.42) ** 2, 9) if word else np.zeros(len(values))


class Scene:
    """Points and directions are complex numbers, x + yj with +y down. Size and shade run from -1 to 1."""

    def __init__(self, observation: dict[str, Any]) -> None:
        points = (observation["position"] @ np.array([1, 1j]))[:, MOTION_START:]
        visible = observation["visible"][:, MOTION_START:] > 0
        paths = [row[seen] if seen.any() else row[:1] for row, seen in zip(points, visible, strict=True)]
        start, middle, self.end = np.array([(path[0], path[len(path) // 2], path[-1]) for path in paths]).T
        self.travel, self.first, self.second = self.end - start, middle - start, self.end - middle
        self.speed = np.array([np.abs(np.diff(path)).sum() * MOTION_FRAMES / max(len(path) - 1, 1) for path in paths])
        self.glimpsed, self.enters = visible.sum(1) < 3, ~visible[:, 0]
        self.moving = bool(self.speed.max() > 1e-4)
        # The dynamic game uses only the lower part of the static game's range of sizes.
        self.size = observation["size"] * 1.5 + 0.5 if self.moving else observation["size"]
        self.shade = observation["shade"]
        self.last = next((slot for slot in range(PICKABLE) if observation["was_selected"][slot]), None)
        self.offsets = self.end[None, :PICKABLE] - self.end[:, None]
        self.gaps = np.abs(self.offsets) + 9 * np.eye(*self.offsets.shape)

    def misfit(self, dot: Description) -> np.ndarray:
        """For each slot, a sum of squared errors: about 1 for each detail that is loosely true."""
        cost = _look_misfit(self.size, dot.size, SIZES) + _look_misfit(self.shade, dot.shade, SHADES)
        if self.moving and dot.speed:
            cost += np.where(self.glimpsed, 1, np.minimum(((self.speed - SPEEDS[dot.speed]) / 0.3) ** 2, 4))
        if self.moving and dot.legs:
            turn = turn_between(self.travel, sum(dot.legs) or dot.legs[-1])
            if len(dot.legs) > 1:
                turn = np.minimum(
                    turn, (turn_between(self.first, dot.legs[0]) + turn_between(self.second, dot.legs[-1])) / 2
                )
            cost += np.where(self.speed == 0, 3, np.minimum((turn / 0.5) ** 2, 9))
        # Views overlap only partly, so place and coming into view count for little.
        if dot.place:
            cost += 0.6 * (1 - (self.end * np.conj(dot.place)).real / abs(dot.place))
        cost += 0.7 * (dot.enters & ~self.enters)
        if other := dot.neighbour:
            pairs = (np.maximum(self.gaps - 0.45, 0) / 0.25) ** 2
            for values, word, scale in ((self.size, other.size, SIZES), (self.shade, other.shade, SHADES)):
                if word.endswith("er"):
                    pairs += 4 * ((values[None, :PICKABLE] - values[:, None]) * scale[word] <= 0)
                else:
                    pairs += _look_misfit(values[:PICKABLE], word, scale)
            if other.side:
                pairs += (turn_between(self.offsets, other.side) / 0.55) ** 2
            # Near the rim the neighbour may simply be out of sight.
            cost += np.minimum(pairs.min(1), np.where(np.abs(self.end) > 0.7, 4, 6))
        return cost + 99 * (self.glimpsed & (np.arange(len(cost)) >= PICKABLE))
