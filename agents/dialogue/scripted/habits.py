"""How one scripted player differs from another."""

import random
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Habits:
    """The defaults are the careful player, whom the GRU player imitates: exact, plain and cooperative."""

    plain: bool = True  # keeps to the commonest words and frames
    noise: float = 0.0  # in each judgement of size, shade and direction
    size_bias: float = 0.0
    shade_bias: float = 0.0
    contrast: float = 1.0  # above 1, sooner calls a dot large or small, dark or light
    coarse: bool = False  # three levels of size and shade, not five
    fast: float = 0.95  # view radii in a turn
    slow: float = 0.42
    compass: bool = False
    terse: float = 0.0  # chance of leaving each detail out
    flourish: float = 0.0  # chance of each rarer detail: legs, place, extremes, where it starts, the last pick
    sure_at: float = 0.975  # belief at which it picks without checking
    convinced_by: float = 4.0  # how much likelier than chance the partner's details must fit its dot
    open_to: float = 0.45  # belief from which a dot is worth checking
    whim: float = 0.0  # chance that a turn's first offer is any dot, not the likeliest to be shared
    quirks: float = 0.0  # chance in a move of silence, a bare "?", a question, or several dots at once
    curt: float = 0.0  # chance of a bare yes or no, with no details and no offer
    picks_silently: float = 0.0
    mute: bool = False  # never says a word

    @classmethod
    def typical(cls, rng: random.Random) -> "Habits":
        """Wide wording and its own thresholds."""
        return cls(
            plain=False,
            noise=rng.uniform(0.02, 0.08),
            size_bias=rng.gauss(0, 0.07),
            shade_bias=rng.gauss(0, 0.07),
            contrast=rng.uniform(0.9, 1.15),
            coarse=rng.random() < 0.4,
            fast=rng.uniform(0.85, 1.1),
            slow=rng.uniform(0.35, 0.5),
            compass=rng.random() < 0.12,
            terse=rng.uniform(0, 0.08),
            flourish=rng.uniform(0, 0.25),
            sure_at=rng.uniform(0.96, 0.99),
            convinced_by=rng.uniform(0.9, 4),
            whim=rng.uniform(0, 0.5),
        )

    @classmethod
    def quirky(cls, rng: random.Random) -> "Habits":
        """Sloppier, hastier and odder: a partner to learn to cope with."""
        return replace(
            cls.typical(rng),
            noise=rng.uniform(0.03, 0.14),
            size_bias=rng.gauss(0, 0.13),
            shade_bias=rng.gauss(0, 0.13),
            contrast=rng.uniform(0.8, 1.35),
            coarse=rng.random() < 0.6,
            fast=rng.uniform(0.7, 1.15),
            terse=rng.uniform(0, 0.35),
            flourish=rng.uniform(0.05, 0.45),
            sure_at=rng.uniform(0.6, 0.98),
            convinced_by=0.9,
            open_to=rng.uniform(0.1, 0.45),
            whim=rng.uniform(0.3, 1),
            quirks=rng.uniform(0.1, 0.5),
            curt=rng.choice([0, 0.3, 0.8]),
            picks_silently=rng.choice([0, 0, 0.2, 0.9]),
            mute=rng.random() < 0.04,
        )
