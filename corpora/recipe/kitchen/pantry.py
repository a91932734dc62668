"""The foods, tools and actions of the synthetic kitchen."""

from typing import NamedTuple

Colour = tuple[int, int, int]

FOODS: dict[str, tuple[Colour, float]] = {  # colour, and length over width when whole
    "tomato": ((215, 40, 35), 1.0),
    "carrot": ((240, 130, 25), 3.5),
    "cucumber": ((35, 115, 50), 3.5),
    "lettuce": ((150, 215, 90), 1.1),
    "eggplant": ((85, 35, 115), 2.2),
    "lemon": ((250, 230, 50), 1.3),
    "potato": ((195, 160, 100), 1.4),
    "radish": ((230, 60, 140), 1.0),
    "ham": ((245, 160, 160), 1.6),
    "tofu": ((250, 248, 235), 1.2),
    "mushroom": ((125, 85, 55), 1.0),
    "olive": ((35, 35, 30), 1.4),
    "blueberry": ((55, 75, 185), 1.0),
    "beet": ((125, 15, 50), 1.1),
    "corn": ((240, 195, 20), 2.6),
    "avocado": ((125, 145, 40), 1.5),
}
CONTAINERS = ("bowl", "plate", "pan", "pot", "tray")
UTENSILS = ("knife", "spoon", "whisk", "fork")
ADDING = ("add", "put", "pour")
CUTTING = ("slice", "dice", "shred", "mash")
HEATING = ("fry", "boil")
MIXING = ("mix", "toss")
MODIFIERS = {
    "D": ("5 minutes", "10 minutes", "30 seconds"),
    "Q": ("100 g", "2 cups", "1 pinch", "3 pieces"),
    "Af": ("softens", "settles", "is ready"),
    "Sf": ("evenly", "gently", "finely"),
    "St": ("low heat", "high heat"),
}


class Portion(NamedTuple):
    food: str
    cut: str | None = None
    heat: str | None = None


class Dish(NamedTuple):
    """What a node stands for: a tool, some food, or food in a container."""

    tool: str | None = None
    portions: tuple[Portion, ...] = ()
    mixed: bool = False

    def with_added(self, *others: "Dish") -> "Dish":
        portions = self.portions + tuple(portion for other in others for portion in other.portions)
        tool = next((dish.tool for dish in (self, *others) if dish.tool in CONTAINERS), None)
        mixed = any(dish.mixed and dish.portions == portions for dish in (self, *others))
        return Dish(tool, tuple(dict.fromkeys(portions)), mixed)

    def after(self, verb: str) -> "Dish":
        if verb in CUTTING:
            return self._replace(portions=tuple(portion._replace(cut=verb) for portion in self.portions))
        if verb in HEATING:
            return self._replace(portions=tuple(portion._replace(heat=verb) for portion in self.portions))
        return self._replace(mixed=verb in MIXING)
