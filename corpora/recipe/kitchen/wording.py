"""English text for a cast graph, with every node in the line where it was."""

from collections import defaultdict

from corpora.recipe.graph import Node, Recipe
from corpora.recipe.kitchen.cast import Cast
from corpora.recipe.layout import Layout, lay_out

_BY_LABEL = {"Dest": "into the", "T-comp": "with the", "F-comp": "with the"}
_BY_TAG = {"Ac": ", then", "Af": "until it", "D": "for", "St": "on"}


def reword(cast: Cast) -> tuple[Layout, dict[str, Node]]:
    graph = cast.graph
    by_line: defaultdict[int, list[str]] = defaultdict(list)
    for id in graph.in_text_order(graph.nodes):
        by_line[graph.line_of(id)].append(id)
    lines, starts = [], {}
    for number in range(len(graph.lines)):
        is_step = number >= len(graph.ingredients)
        line, previous = "", None
        for id in _verbs_first(graph, by_line[number]):
            lead = _lead(graph, id, previous) if is_step else ""
            line += lead if lead.startswith(",") or not line else f" {lead}"
            line += " " if lead else ""
            starts[id] = number, len(line)
            line, previous = line + cast.words[id], id
        lines.append((line or "wait") + ("." if is_step else ""))
    layout = lay_out(lines[: len(graph.ingredients)], lines[len(graph.ingredients) :])
    placed = {id: (layout.ingredients + layout.steps)[line][0] + start for id, (line, start) in starts.items()}
    return layout, {id: Node(graph.nodes[id].tag, at, at + len(cast.words[id])) for id, at in placed.items()}


def _verbs_first(graph: Recipe, ids: list[str]) -> list[str]:
    """Each action of a line, then the nodes that lead to it, the destination and the tool last."""

    def place(id: str) -> tuple[int, int]:
        head = id
        while graph.nodes[head].tag != "Ac" and graph.outgoing[head] and graph.outgoing[head][0].target in ids:
            head = graph.outgoing[head][0].target
        if graph.nodes[head].tag != "Ac":
            return len(ids), 0
        return ids.index(head), 0 if id == head else 2 if _role(graph, id) in _BY_LABEL else 1

    return sorted(ids, key=place)


def _role(graph: Recipe, id: str) -> str:
    return graph.outgoing[id][0].label if graph.outgoing[id] else ""


def _lead(graph: Recipe, id: str, previous: str | None) -> str:
    tag = graph.nodes[id].tag
    if previous is None:
        return ""
    if tag in ("F", "T"):
        return _BY_LABEL.get(_role(graph, id), "the" if graph.nodes[previous].tag == "Ac" else "and the")
    return _BY_TAG.get(tag, "")
