"""A description of a dot, in words."""

import random
import re
from collections.abc import Sequence
from typing import TypeVar

from agents.dialogue.scripted import lexicon
from agents.dialogue.scripted.habits import Habits
from agents.dialogue.scripted.meaning import ONE_WORD, Description, Neighbour

Option = TypeVar("Option")
PRESENT, ONGOING, PAST, BARE = range(4)

_ACROSS = ["right", "right", "", "left", "left", "left", "", "right"]
_UP_DOWN = ["", "down", "down", "down", "", "up", "up", "up"]
_WORDS = {
    "up": {"v": "up", "high": "upper", "top": "top", "over": "above", "ward": "upward"},
    "down": {"v": "down", "high": "lower", "top": "bottom", "over": "below", "ward": "downward"},
    "": {},
}
_HEADINGS = {
    "across": [
        "{h}", "to the {h}", "to the {h}", "{h}ward", "towards the {h}", "over to the {h}", "off to the {h}",
        "{h}wards",
    ],
    "upright": ["{v}", "{v}", "{ward}", "{ward}s", "towards the {top}", "straight {v}", "toward the {top}"],
    "slanted": [
        "{v} and to the {h}", "{v} and {h}", "{v} and {h}", "{h} and {v}", "to the {high} {h}", "{v} {h}", "{v}-{h}",
        "towards the {top} {h}", "diagonally {v} and {h}", "{v} to the {h}", "to the {h} and {v}",
        "toward the {high} {h}", "{ward} and to the {h}", "to the {top} {h}",
    ],
}  # fmt: skip
_SIDES = {
    "across": [
        "to the {h} of", "{h} of", "just {h} of", "on the {h} of", "directly to the {h} of", "to the {h} side of",
    ],
    "upright": ["{over}", "{over}", "just {over}", "right {over}", "directly {over}", "{under}", "{under}"],
    "slanted": [
        "{over} and to the {h} of", "{over} and {h} of", "to the {high} {h} of", "{v} and {h} from", "{high} {h} of",
        "to the {top} {h} of", "just {over} and {h} of", "{v} and to the {h} of",
    ],
}  # fmt: skip
_PLACES = {
    "across": ["on the {h}", "on the {h} side", "at the {h} edge", "on the {h} side of my view"],
    "upright": ["at the {top}", "at the {top} of my view", "in the {high} half"],
    "slanted": ["in the {high} {h}", "at the {top} {h}", "in the {top} {h} corner", "in the {high} {h} of my view"],
}
_MIDDLE = ["in the middle", "near the center", "in the centre", "around the middle of my view"]


class Phrases:
    def __init__(self, habits: Habits, rng: random.Random, moving: bool) -> None:
        self.habits, self.rng, self.moving = habits, rng, moving

    def choose(self, options: Sequence[Option], plain: int = 1) -> Option:
        """A plain speaker keeps to the first `plain` options. Others use them all, the earlier ones more often."""
        if self.habits.plain:
            return options[self.rng.randrange(plain)]
        return options[int(self.rng.random() ** 1.4 * len(options))]

    def chance(self, probability: float) -> bool:
        return not self.habits.plain and self.rng.random() < probability

    def dot(self, said: Description, article: str = "a") -> str:
        """A noun phrase with all that is said: "a small dark dot that moves left and ends above a large one"."""
        one_word = any(said == Description(**alone) for alone in ONE_WORD.values())
        speed_first = said.speed is not None and self.chance(0.8 if one_word else 0.25)
        adjectives = [self.choose(lexicon.EXTREMES[name]) for name in said.extremes]
        adjectives += [self.choose(lexicon.SPEED_ADJECTIVES[said.speed])] if speed_first and said.speed else []
        adjectives += self.looks(said.size, said.shade)
        head = _with_article(
            "the" if said.extremes or (one_word and self.chance(0.8)) else article,
            [*adjectives, self.choose(lexicon.NOUNS)],
        )
        form = self.choose([PRESENT, ONGOING, ONGOING, PAST])
        clauses = self.clauses(said, form, speed_first)
        if not clauses:
            return head
        if not self.moving:
            return f"{head} {' and '.join(clauses)}"
        if form == ONGOING:
            return f"{head}{self.choose([' ', ' ', ', ', ' that is '])}{self.joined(clauses)}"
        return (
            f"{head}{self.choose([' that ', ' that ', ' which ', '. it ', ', it ', ', ', ' - '])}{self.joined(clauses)}"
        )

    def statement(self, said: Description, subject: str) -> str:
        """A sentence on a dot that has come up already: "mine is small and dark, moves left and ..."."""
        clauses = self.clauses(said, PAST if self.chance(0.25) else PRESENT)
        clauses = clauses if self.moving or not clauses else [f"is {' and '.join(clauses)}"]
        looks = self.looks(said.size, said.shade) + [
            f"the {self.choose(lexicon.EXTREMES[name])}" for name in said.extremes
        ]
        opening = ["is " + " and ".join(looks)] if looks else []
        return f"{subject} {self.joined(opening + clauses)}"

    def question(self, said: Description, subject: str) -> str:
        if looks := self.looks(said.size, said.shade):
            return f"is {subject} {' and '.join(looks)}?"
        clauses = " and ".join(self.clauses(said, BARE))
        return f"does {subject} {clauses}?" if self.moving else f"is {subject} {clauses}?"

    def joined(self, clauses: list[str]) -> str:
        last = self.choose([" and ", " and ", ", ", ", and "])
        return last.join(filter(None, [", ".join(clauses[:-1]), *clauses[-1:]]))

    def looks(self, size: int | None, shade: int | None) -> list[str]:
        if size == shade == 0 and self.habits.plain:
            return ["medium-sized", "grey"]
        if size == 0 and self.chance(0.35):
            return ["medium"] + ([] if shade is None else [self.choose(lexicon.SHADES[shade]) if shade else "gray"])
        words = [
            self.choose(table[level])
            for table, level in ((lexicon.SIZES, size), (lexicon.SHADES, shade))
            if level is not None
        ]
        return words[::-1] if self.chance(0.12) else words

    def clauses(self, said: Description, form: int, speed_told: bool = False) -> list[str]:
        clauses = [self._neighbour(neighbour, form) for neighbour in said.neighbours if neighbour.at_start]
        clauses += [self.choose(lexicon.ENTERS)[form]] if said.enters else []
        clauses += filter(None, [self._motion(said, form, None if speed_told else said.speed)])
        places = [self.choose(lexicon.ALONE)] if said.alone else []
        if said.place is not None:
            places.append(self.choose(_MIDDLE) if said.place == 8 else self._bearing(_PLACES, said.place))
        clauses += [self._ending(form, " ".join(places))] if places else []
        return clauses + [self._neighbour(neighbour, form) for neighbour in said.neighbours if not neighbour.at_start]

    def _motion(self, said: Description, form: int, speed: int | None) -> str:
        if speed == -2:
            return self.choose(lexicon.BARELY_MOVES)[form]
        verb, adverb, curved = self.choose(lexicon.VERBS)[form], "", said.curved
        if speed and self.chance(0.2):
            verb = self.choose(lexicon.SPEED_VERBS[speed])[form]
        elif speed:
            adverb = self.choose(lexicon.SPEED_ADVERBS[speed])
        if said.last_leg is not None:
            then, turn = self.choose(["then", "and then", ", then"]), self.choose(lexicon.CURVE_VERBS)[form]
            if said.first_leg is None:
                return f"{turn} {then} {verb} {adverb} {self._heading(said.last_leg)}"
            turn = self.choose(["", turn, turn])
            return f"{verb} {adverb} {self._heading(said.first_leg)} {then} {turn} {self._heading(said.last_leg)}"
        if said.direction is None:
            return f"{verb} {adverb}" if speed else ""
        heading = self._heading(said.direction)
        if curved and (adverb or not speed) and (self.habits.plain or self.chance(0.5)):
            verb, curved = self.choose(lexicon.CURVE_VERBS)[form], None
        elif _UP_DOWN[said.direction] and (adverb or not speed) and self.chance(0.08):
            verb = self.choose(lexicon.VERTICAL_VERBS[6 if said.direction > 4 else 2])[form]
            heading = f"to the {_ACROSS[said.direction]}" if _ACROSS[said.direction] else ""
        path = "" if curved is None else self.choose(lexicon.CURVES[curved])
        return f"{verb} {heading} {adverb} {path}" if self.chance(0.5) else f"{verb} {adverb} {heading} {path}"

    def _heading(self, point: int) -> str:
        if not self.habits.compass:
            return self._bearing(_HEADINGS, point)
        name = lexicon.COMPASS[point]
        apart, initials = f"{name[:5]} {name[5:]}".strip(), name[0] + name[5] if point % 2 else name
        return self.choose([name, name, f"to the {name}", apart, apart.replace(" ", "-"), initials, f"{name}ward"])

    def _bearing(self, frames: dict[str, list[str]], point: int) -> str:
        across, upright = _ACROSS[point], _UP_DOWN[point]
        frame = self.choose(frames["slanted" if across and upright else "across" if across else "upright"])
        under = self.choose(["on top of", "higher than"] if upright == "up" else ["under", "beneath", "underneath"])
        return frame.format(h=across, under=under, **_WORDS[upright])

    def _ending(self, form: int, where: str) -> str:
        if not self.moving:
            return where
        now = ["is now", "now", "is now", "sit"][form]
        return f"{now if self.chance(0.15) else self.choose(lexicon.ENDS)[form]} {where}"

    def _neighbour(self, said: Neighbour, form: int) -> str:
        adjectives = [
            self.choose(table[sign])
            for table, sign in ((lexicon.BIGGER, said.bigger), (lexicon.LIGHTER, said.lighter))
            if sign
        ]
        other = _with_article(
            "a", [*adjectives, *self.looks(said.size, said.shade), self.choose(["one", *lexicon.NOUNS])]
        )
        other = self.choose(lexicon.LAST_PICK) if said.is_last_pick else other
        if said.side is None:
            where = f"{self.choose(lexicon.NEAR)} {other}"
        elif not said.at_start and self.chance(0.25):
            seen_from_it = re.sub(r"to the (.*) of it", r"to its \1", f"{self._side((said.side + 4) % 8)} it")
            where = f"with {other} {seen_from_it}"
        else:
            where = f"{self._side(said.side)} {other}"
        return f"{self.choose(lexicon.STARTS)[form]} {where}" if said.at_start else self._ending(form, where)

    def _side(self, point: int) -> str:
        return f"{lexicon.COMPASS[point]} of" if self.habits.compass else self._bearing(_SIDES, point)


def _with_article(article: str, words: list[str]) -> str:
    vowel = article == "a" and words[0][0] in "aeiou" and words[0] != "one"
    return " ".join(["an" if vowel else article, *words]).strip()
