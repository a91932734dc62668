"""The game's constants."""

import math
from dataclasses import dataclass, fields

from envs.errors import InputError
from envs.layout import PICKABLE


@dataclass(frozen=True)
class Config:
    """World constants, turns and caps. The defaults are those behind Dynamic-OneCommon's published data.

    Lengths are in world units, and +y points down.
    """

    turns: int = 5
    max_moves: int = 20  # in a turn, by both players together
    world_radius: float = 0.625
    view_radius: float = 0.25
    dots: float = 43.75  # the mean count: 44 three times in four, otherwise 43
    dot_gap: float = 0.06  # between dots at rest
    passing_gap: float = 0.036  # between dots at each tenth of their way
    grey_range: tuple[float, float] = (53, 203)
    size_range: tuple[float, float] = (6.5, 11.5)  # radius in pixels, before rounding
    first_leg: float = 0.125  # longest way from a dot to its curve's control point
    second_leg: float = 0.25  # and from there to the end
    max_bend: float = 2 * math.pi / 3
    viewer_step: float = 0.25
    viewer_range: float = 0.25  # from the origin
    viewer_gap: float = 0.25  # the viewers stay closer than this
    min_shared: int = 4
    max_shared: int = 6
    max_carried: int = 3  # shared dots that were shared in the turn before
    max_shared_run: int = 3  # turns running that one dot may be shared
    max_draws: int = 1000  # of one dot or of the viewers, before the world is dropped

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            kind = int if field.type is int else int | float
            if not all(
                isinstance(n, kind) and 0 <= n < math.inf for n in (value if isinstance(value, tuple) else [value])
            ):
                wanted = "a whole number" if kind is int else "finite and"
                raise InputError(f"config: {field.name} must be {wanted} not negative, not {value!r}")
        covered = self.dots * (self.dot_gap / 2) ** 2 / (self.world_radius + self.dot_gap / 2 + 1e-9) ** 2
        for holds, reason in [
            (1 <= self.turns <= 100, "turns must be 1 to 100"),
            (self.max_moves >= 2, "max_moves must be at least 2, so that both players can pick"),
            (1 <= self.max_draws <= 100_000, "max_draws must be 1 to 100,000"),
            (self.view_radius > 0 and self.world_radius > 0, "view_radius and world_radius must be above 0"),
            (
                1 <= self.min_shared <= self.max_shared <= PICKABLE,
                "shared dots need 1 <= min_shared <= max_shared <= 7",
            ),
            (
                2 * PICKABLE - self.max_shared <= self.dots <= 500,
                f"dots must be {2 * PICKABLE - self.max_shared} to 500",
            ),
            (covered < 0.55, f"{self.dots} dots do not fit in the world {self.dot_gap} apart"),
            (self.max_shared_run >= 1, "max_shared_run must be at least 1"),
            (53 <= self.grey_range[0] <= self.grey_range[1] <= 203, "grey_range must rise within 53 to 203"),
            (1 <= self.size_range[0] <= self.size_range[1] <= 25, "size_range must rise within 1 to 25"),
        ]:
            if not holds:
                raise InputError(f"config: {reason}")


DYNAMIC = Config()
STATIC = Config(turns=1, first_leg=0.0, second_leg=0.0, max_bend=0.0, size_range=(6.5, 13.5))
