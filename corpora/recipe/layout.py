"""A recipe's text: one line for each ingredient and step, under headings if it has both."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from corpora.recipe.graph import Node, Range

_HEADING = r"[#\s【\[]*(?:{})[】\]\s:：]*"
_INGREDIENTS = re.compile(_HEADING.format("ingredients|材料"), re.IGNORECASE)
_STEPS = re.compile(_HEADING.format("steps|instructions|directions|method|手順|作り方"), re.IGNORECASE)


class Layout(NamedTuple):
    text: str
    ingredients: list[Range]
    steps: list[Range]


def lay_out(ingredients: Sequence[str], steps: Sequence[str]) -> Layout:
    lines = ["Ingredients:", *ingredients, "Steps:", *steps] if ingredients else steps
    ranges, start = [], 0
    for line in lines:
        ranges.append((start, start + len(line)))
        start += len(line) + 1
    text = "".join(f"{line}\n" for line in lines)
    return Layout(text, ranges[1 : len(ingredients) + 1], ranges[len(lines) - len(steps) :])


def find_layout(text: str) -> Layout:
    """Lines above a heading for the steps are ingredients; with no such heading every line is a step."""
    lines: list[Range] = []
    ingredients: list[Range] = []
    for line in re.finditer(r"(?m)^[^\S\n]*\S.*", text):
        if _INGREDIENTS.fullmatch(line[0]) and not ingredients:
            lines = []  # a title
        elif _STEPS.fullmatch(line[0]):
            ingredients, lines = ingredients + lines, []
        else:
            lines.append(line.span())
    return Layout(text, ingredients, lines)


def tagged_nodes(words: Iterable[tuple[str, str, Range]]) -> dict[str, Node]:
    """One line's words, as (id, tag such as F-B, F-I or O, range), to nodes under the ids of their first words."""
    nodes: dict[str, Node] = {}
    current = None
    for id, mark, (start, end) in words:
        tag = mark.removesuffix("-B").removesuffix("-I")
        if mark == "O":
            current = None
        elif mark.endswith("-I") and current is not None and nodes[current].tag == tag:
            nodes[current] = nodes[current]._replace(end=end)
        else:
            current, nodes[id] = id, Node(tag, start, end)
    return nodes
