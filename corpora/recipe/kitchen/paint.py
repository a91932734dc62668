"""Dishes seen from above."""

import math
import random

from PIL import Image, ImageDraw

from corpora.recipe.kitchen.pantry import FOODS, UTENSILS, Colour, Dish, Portion

# How many pieces, and their half length and half width as shares of the dish's radius.
_PIECES = {"slice": (5, 0.2, 0.2), "dice": (14, 0.09, 0.09), "shred": (16, 0.26, 0.03), "mash": (9, 0.26, 0.2)}
_TINTS = {"fry": ((95, 50, 10), 0.4), "boil": ((255, 255, 255), 0.35)}
# Outer colour, inner colour and corners.
_CONTAINERS: dict[str, tuple[Colour, Colour, int]] = {
    "bowl": ((110, 165, 205), (200, 225, 240), 24),
    "plate": ((255, 255, 255), (228, 228, 228), 24),
    "pan": ((20, 20, 20), (80, 80, 85), 24),
    "pot": ((185, 70, 45), (170, 170, 175), 8),
    "tray": ((110, 115, 120), (190, 200, 195), 4),
}
_STEEL, _WOOD, _SKIN = (225, 228, 235), (80, 50, 25), (232, 185, 150)


class Scene:
    def __init__(self, size: tuple[int, int], table: Colour, rng: random.Random) -> None:
        light = rng.uniform(0.93, 1.07)
        self.picture = Image.new("RGB", size, _blend((0, 0, 0), table, light))
        self.draw, self.rng = ImageDraw.Draw(self.picture), rng

    def dish(self, dish: Dish, x: float, y: float, radius: float) -> None:
        """Drawn within `radius` of (x, y) each way."""
        if dish.tool in UTENSILS:
            self._utensil(dish.tool, x, y, radius)
        elif dish.tool:
            outer, inner, corners = _CONTAINERS[dish.tool]
            self.draw.regular_polygon((x, y, radius), corners, fill=outer)
            self.draw.regular_polygon((x, y, 0.85 * radius), corners, fill=inner)
        alone = len(dish.portions) == 1
        pieces = []
        for index, portion in enumerate(dish.portions):
            # Piles keep their places as more are added.
            away = 0 if alone or dish.mixed else 0.42 * radius
            pile = x + away * math.cos(2.4 * index), y + away * math.sin(2.4 * index)
            spread = radius * (0.2 if away else 0.52)
            count = _PIECES[portion.cut][0] if portion.cut else 4 if dish.mixed else 1
            pieces += [(portion, *self._near(*pile, spread if count > 1 else 0.0)) for _ in range(count)]
        if dish.mixed:
            self.rng.shuffle(pieces)
        for portion, across, down in pieces:
            self._piece(portion, across, down, radius * (1 if alone and not dish.mixed else 0.6))

    def hand(self, x: float, y: float, radius: float) -> None:
        self._oval(x + 0.55 * radius, y + 0.55 * radius, 0.42 * radius, 0.22 * radius, 0.8, _SKIN)

    def _near(self, x: float, y: float, spread: float) -> tuple[float, float]:
        distance, angle = spread * math.sqrt(self.rng.random()), self.rng.uniform(0, math.tau)
        return x + distance * math.cos(angle), y + distance * math.sin(angle)

    def _piece(self, portion: Portion, x: float, y: float, scale: float) -> None:
        colour, long = FOODS[portion.food]
        colour = _blend(colour, *_TINTS[portion.heat]) if portion.heat else colour
        length, width = _PIECES[portion.cut][1:] if portion.cut else (0.42 * long**0.5, 0.42 / long**0.5)
        angle = self.rng.uniform(0, math.pi)
        self._oval(x, y, scale * length * 1.2, scale * width * 1.2, angle, colour, 4 if portion.cut == "dice" else 16)
        if portion.cut == "slice":
            self._oval(x, y, scale * 0.13, scale * 0.13, 0, _blend(colour, (255, 255, 255), 0.5))
        if portion.heat == "fry":
            self._oval(x, y, scale * length * 0.7, scale * width * 0.2, angle, (45, 25, 10))

    def _utensil(self, name: str, x: float, y: float, radius: float) -> None:
        angle = self.rng.uniform(0, math.tau)
        across, down = 0.45 * radius * math.cos(angle), 0.45 * radius * math.sin(angle)
        self._oval(x - across, y - down, 0.55 * radius, 0.09 * radius, angle, _WOOD)
        if name in ("knife", "spoon"):
            length, width, corners = (0.55, 0.18, 3) if name == "knife" else (0.4, 0.28, 16)
            self._oval(x + across, y + down, length * radius, width * radius, angle, _STEEL, corners)
            return
        for turn in (-0.25, 0, 0.25) if name == "fork" else (-0.6, -0.4, -0.2, 0, 0.2, 0.4, 0.6):
            tip = x + 0.95 * radius * math.cos(angle + turn), y + 0.95 * radius * math.sin(angle + turn)
            self.draw.line([(x, y), tip], _STEEL, 3 if name == "fork" else 1)

    def _oval(
        self, x: float, y: float, length: float, width: float, angle: float, colour: Colour, corners: int = 16
    ) -> None:
        turns = (math.tau * corner / corners for corner in range(corners))
        centre, rotation = complex(x, y), complex(math.cos(angle), math.sin(angle))
        points = [centre + rotation * complex(length * math.cos(turn), width * math.sin(turn)) for turn in turns]
        self.draw.polygon([(point.real, point.imag) for point in points], colour)


def _blend(first: Colour, second: Colour, share: float) -> Colour:
    red, green, blue = (min(255, round(a + share * (b - a))) for a, b in zip(first, second, strict=True))
    return red, green, blue
