"""Puts a dot into words, with a person's habits."""

import re
from bisect import bisect

import numpy as np

from agents.dialogue.stranger.scene import Scene, turn_between
from agents.dialogue.stranger.styles import Style

# Eighths of a turn from the right, through down.
_PLAIN = ("right", "down and right", "down", "down and to the left", "left", "up and left", "up", "up and to the right")
_COMPASS = ("east", "southeast", "south", "southwest", "west", "northwest", "north", "northeast")
_SIDES = (
    "to the right of",
    "below and right of",
    "below|under",
    "below and left of",
    "to the left of",
    "above and left of",
    "above",
    "above and right of",
)
_VERBS = "moves,moving|goes,going|heads,heading|travels,traveling|slides,sliding"


def _eighth(direction: complex) -> int:
    return round(float(np.angle(direction)) * 4 / np.pi) % 8


class Voice:
    def __init__(self, style: Style, random: np.random.Generator) -> None:
        self.style, self.random = style, random
        # Habits belong to the person, so they last a whole game.
        self.compass, self.capitals, self.terse = random.random(3) < (style.compass_rate, 0.45, 0.25)

    def _any(self, alternatives: str) -> str:
        options = alternatives.split("|")
        return options[self.random.integers(len(options))]

    def _look(self, scene: Scene, slot: int) -> str:
        size = self.style.sizes[bisect(self.style.size_cuts, scene.size[slot])]
        shade = self.style.shades[bisect(self.style.shade_cuts, scene.shade[slot])]
        return f"{self._any(size)} {self._any(shade)}"

    def _a_dot(self, scene: Scene, slot: int) -> str:
        look = self._look(scene, slot)
        return f"{'an' if look[0] in 'aeiou' else 'a'} {look} {self._any('dot|dot|one')}"

    def _motion(self, scene: Scene, slot: int) -> list[str]:
        """The same phrase with a finite verb and with a participle."""
        if scene.glimpsed[slot]:
            return ["only just comes into view", "only just coming into view"]
        pace = bisect(self.style.speed_cuts, scene.speed[slot])
        if pace == 0:
            return ["hardly moves", "barely moving"]
        names = _COMPASS if self.compass else _PLAIN
        way = names[_eighth(scene.travel[slot])]
        if turn_between(scene.first[slot], scene.second[slot]) > 1.0:
            way = f"{names[_eighth(scene.first[slot])]} then {names[_eighth(scene.second[slot])]}"
        phrase = (f"slowly {way}", way, f"{way} {self._any('quickly|fast|pretty fast')}")[pace - 1]
        return [f"{verb} {phrase}" for verb in self._any(_VERBS).split(",")]

    def _side(self, offset: complex) -> str:
        return f"{_COMPASS[_eighth(offset)]} of" if self.compass else self._any(_SIDES[_eighth(offset)])

    def say(self, acts: list[str], scene: Scene, slot: int) -> str:
        other = int(scene.gaps[slot].argmin())
        offset, (moves, moving) = scene.offsets[slot, other], self._motion(scene, slot)
        parts = {"look": self._look(scene, slot), "a_dot": self._a_dot(scene, slot), "moves": moves, "moving": moving}
        parts |= {"other": self._a_dot(scene, other), "side": self._side(offset), "opposite": self._side(-offset)}
        text = " ".join(self._any(self.style.frames[act]).format(**parts) for act in acts)
        if self.terse:
            text = re.sub(r"\b(?:to the|just) ", "", text).rstrip(".")
        words = list(re.finditer(r"[a-z]{5,}", text))
        if words and self.random.random() < self.style.typo_rate:
            word = words[self.random.integers(len(words))]
            at = int(self.random.integers(word.start() + 1, word.end() - 1))
            text = text[:at] + text[at + 1] + text[at] + text[at + 2 :]
        if self.capitals:
            text = re.sub(r"(?:^|(?<=[.?!] ))[a-z]|\bi\b", lambda letter: letter[0].upper(), text)
        return text
