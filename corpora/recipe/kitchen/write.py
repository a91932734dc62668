"""A synthetic corpus on disk: brat files, frames, step pictures and their boxes."""

import dataclasses
import random
from collections.abc import Sequence
from pathlib import Path

from PIL.PngImagePlugin import PngInfo

from corpora.files import data_folder
from corpora.outputs import replacing
from corpora.recipe.boxes import BOXES, Box, write_boxes
from corpora.recipe.graph import Change, Edge, Recipe
from corpora.recipe.kitchen.cast import Cast
from corpora.recipe.kitchen.paint import Scene
from corpora.recipe.kitchen.pantry import Colour
from corpora.recipe.kitchen.wording import reword
from corpora.recipe.read import read_recipes
from corpora.recipe.standoff import write_standoff
from corpora.recipe.synthetic import NOTICE, mark_synthetic
from envs.errors import InputError

FRAME, STEP_PICTURE = (96, 96), (224, 192)
_TABLES: tuple[Colour, ...] = ((170, 135, 95), (150, 150, 145), (120, 140, 150))
_SHOWN = {"Ac": 0.7, "T": 0.7, "F": 0.08}  # the chance that an entity has a box


def real_graphs(path: Path | None) -> list[Recipe]:
    """The graphs at `path`, by default Visual Recipe Flow's in the data folder."""
    default = data_folder() / "vrf" / "annotations.json"
    if path is None and not default.is_file():
        raise InputError(
            f"{default} is missing: run python -m corpora fetch vrf, or pass other flow graphs as --graphs"
        )
    graphs = read_recipes(path or default)
    if not any(graph.edges for graph in graphs):
        raise InputError(f"{path}: these recipes have no flow graphs to draw from")
    return graphs


def write_kitchen(graphs: Sequence[Recipe], folder: Path, seed: int) -> None:
    mark_synthetic(folder)
    recipes, boxes = [], []
    for number, graph in enumerate(graphs, 1):
        rng = random.Random(f"{seed} {number}")
        id, table = f"synthetic-{number:03}", rng.choice(_TABLES)
        graph = _with_changes(graph)
        cast = Cast(graph, rng)
        layout, nodes = reword(cast)
        ids = {old: f"T{index}" for index, old in enumerate(nodes, 1)}
        frames = _draw_frames(cast, table, folder / "pictures" / id)
        recipes.append(
            Recipe(
                id,
                folder / f"{id}.ann",
                *layout,
                {ids[old]: node for old, node in nodes.items()},
                [Edge(ids[source], ids[target], label) for source, target, label in graph.edges],
                [Change(ids[action], frames.get(before), frames.get(after)) for action, before, after in graph.changes],
            )
        )
        for step in range(1, len(graph.steps) + 1):
            drawn = _draw_step(cast, step, table, folder / "pictures" / f"{id}-step-{step}.png")
            boxes += [box._replace(recipe=id, node=ids[box.node or ""]) for box in drawn]
    write_standoff(recipes, folder)
    write_boxes(folder / BOXES, [box._replace(id=id) for id, box in enumerate(boxes, 1)], NOTICE)


def _with_changes(graph: Recipe) -> Recipe:
    """A graph that names no pictures gets a pair for each action."""
    actions = graph.in_text_order(id for id, node in graph.nodes.items() if node.tag == "Ac")
    changes = [Change(id, Path(str(2 * index)), Path(str(2 * index + 1))) for index, id in enumerate(actions)]
    return graph if graph.changes else dataclasses.replace(graph, changes=changes)


def _draw_frames(cast: Cast, table: Colour, stem: Path) -> dict[Path | None, Path]:
    files: dict[Path | None, Path] = {}
    for number, (original, dish) in enumerate(cast.frames().items(), 1):
        scene = Scene(FRAME, table, cast.rng)
        x, y = (side / 2 + cast.rng.uniform(-4, 4) for side in FRAME)
        scene.dish(dish, x, y, cast.rng.uniform(38, 44))
        files[original] = _save(scene, stem.with_name(f"{stem.name}-frame-{number}.png"))
    return files


def _draw_step(cast: Cast, step: int, table: Colour, file: Path) -> list[Box]:
    graph, rng = cast.graph, cast.rng
    shown = [id for id in graph.entities(step) if any(cast.dishes[id]) and rng.random() < _SHOWN[graph.nodes[id].tag]]
    rng.shuffle(shown)
    scene, boxes = Scene(STEP_PICTURE, table, rng), []
    width, height = STEP_PICTURE[0] // 2, STEP_PICTURE[1] // 2
    for id, quarter in zip(shown, rng.sample(range(4), 4), strict=False):
        radius = rng.randint(32, 46)
        x = quarter % 2 * width + rng.randint(radius, width - radius)
        y = quarter // 2 * height + rng.randint(radius, height - radius)
        scene.dish(cast.dishes[id], x, y, radius)
        tag = graph.nodes[id].tag
        state = rng.choices(["in-progress", "done"], [1, 3])[0] if tag == "Ac" else None
        if state == "in-progress":
            scene.hand(x, y, radius)
        rectangle = x - radius, y - radius, 2 * radius, 2 * radius
        boxes.append(Box(0, file, file, STEP_PICTURE, rectangle, step=step, node=id, tag=tag, state=state))
    if boxes:
        _save(scene, file)
    return boxes


def _save(scene: Scene, file: Path) -> Path:
    notes = PngInfo()
    notes.add_text("Description", NOTICE)
    with replacing(file) as partial:
        scene.picture.save(partial, pnginfo=notes, compress_level=1)
    return file
