"""What a message can mean to the scripted player.

Sizes and shades are levels from -2 (smallest, darkest) to 2. Directions are compass points: 0 is right, 2 is down.
"""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Neighbour:
    side: int | None = None  # where the described dot lies, seen from this neighbour; None is just "near"
    at_start: bool = False
    size: int | None = None
    shade: int | None = None
    bigger: int = 0  # 1 or -1, against the described dot
    lighter: int = 0
    is_last_pick: bool = False


@dataclass
class Description:
    size: int | None = None
    shade: int | None = None
    direction: int | None = None  # of the whole motion
    first_leg: int | None = None
    last_leg: int | None = None
    speed: int | None = None  # -2 barely moves, -1 slow, 1 fast
    curved: bool | None = None
    enters: bool = False
    alone: bool = False
    place: int | None = None  # in the speaker's view, with 8 for the middle
    extremes: list[str] = field(default_factory=list)  # "largest", "darkest", ...
    neighbours: list[Neighbour] = field(default_factory=list)

    def __bool__(self) -> bool:
        return self != _NOTHING


_NOTHING = Description()
# Said with nothing else, "the fast one" means the fastest.
ONE_WORD: dict[str, dict[str, Any]] = {
    "largest": {"size": 1},
    "smallest": {"size": -1},
    "lightest": {"shade": 1},
    "darkest": {"shade": -1},
    "fastest": {"speed": 1},
    "slowest": {"speed": -1},
}


@dataclass
class Meaning:
    yes: bool = False
    no: bool = False
    lost: bool = False  # the last pick has left my view
    same: bool = False  # the last pick is in my view: shall we keep it?
    pick: bool = False
    question: str | None = None  # "which", "size", "shade", "motion" or "near"
    descriptions: list[Description] = field(default_factory=list)  # of one dot, or of several to choose from
    goes_on: bool = False  # they add to the dot under discussion, rather than bring up another
