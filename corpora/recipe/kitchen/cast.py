"""Cooking a flow graph: a word for each node, and the dish that it stands for."""

import itertools
import random
from pathlib import Path

from corpora.recipe.graph import CARRY_FOOD, Recipe
from corpora.recipe.kitchen import pantry
from corpora.recipe.kitchen.pantry import Dish, Portion


class Cast:
    """Only the graph's shape and tags are used, never its text."""

    def __init__(self, graph: Recipe, rng: random.Random) -> None:
        self.graph, self.rng = graph, rng
        self.words: dict[str, str] = {}
        self.dishes: dict[str, Dish] = {}
        self._foods = itertools.cycle(rng.sample(list(pantry.FOODS), len(pantry.FOODS)))
        roles = {"F": self._food, "T": self._tool, "Ac": self._action}
        for id in graph.order():
            self.words[id], self.dishes[id] = roles.get(graph.nodes[id].tag, self._modifier)(id)

    def frames(self) -> dict[Path, Dish]:
        """What each picture of the graph's changes shows. One that ends a change and begins another shows the end."""
        before: dict[Path | None, Dish] = {}
        after: dict[Path | None, Dish] = {}
        so_far: dict[str, Dish] = {}
        rows = zip(self.graph.changes, self.graph.objects, strict=True)
        for change, objects in sorted(rows, key=lambda row: (len(str(row[0].after)), str(row[0].after))):
            verb = self.words[change.action]
            handled = self._together(list(objects.meant)) if objects.meant else self._inflow(change.action)
            if verb in pantry.ADDING:
                start = so_far.get(change.action, self._together(self.graph.sources(change.action, ["Dest"])))
                end = so_far[change.action] = start.with_added(handled)
            else:
                start, end = handled, handled.after(verb)
            before.setdefault(change.before, start)
            after.setdefault(change.after, end)
        return {picture: dish for picture, dish in (before | after).items() if picture}

    def _together(self, ids: list[str]) -> Dish:
        return Dish().with_added(*(self.dishes[id] for id in ids))

    def _inflow(self, id: str) -> Dish:
        destinations = self.graph.sources(id, ["Dest"])
        return self._together(destinations + self.graph.sources(id, CARRY_FOOD - {"Dest"}))

    def _food(self, id: str) -> tuple[str, Dish]:
        dish = self._inflow(id)
        if not dish.portions:
            if self.graph.outgoing[id] and not any(edge.label in CARRY_FOOD for edge in self.graph.outgoing[id]):
                return "fresh", Dish()  # only qualifies another food
            food = next(self._foods)
            return food, Dish(portions=(Portion(food),))
        if self.graph.sources(id, ["F-part-of"]):
            return "flesh", dish
        # As in real recipes, an earlier result is not named by what went into it.
        untouched = dish.portions == (Portion(dish.portions[0].food),)
        return dish.portions[0].food if untouched else "mixture" if len(dish.portions) > 1 else "pieces", dish

    def _tool(self, id: str) -> tuple[str, Dish]:
        held = any(edge.label == "T-comp" for edge in self.graph.outgoing[id])
        earlier = self._inflow(id)
        tool = earlier.tool or self.rng.choice(pantry.UTENSILS if held else pantry.CONTAINERS)
        return tool, earlier._replace(tool=tool)

    def _action(self, id: str) -> tuple[str, Dish]:
        dish = self._inflow(id)
        if self.graph.sources(id, ["Dest"]):
            verbs: tuple[str, ...] = pantry.ADDING
        elif dish.tool:
            verbs = 2 * pantry.MIXING + pantry.HEATING
        else:
            verbs = 2 * pantry.CUTTING + pantry.HEATING
        verb = self.rng.choice(verbs)
        return verb, dish.after(verb)

    def _modifier(self, id: str) -> tuple[str, Dish]:
        return self.rng.choice(pantry.MODIFIERS[self.graph.nodes[id].tag]), self._inflow(id)
