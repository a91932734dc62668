"""A picture sheet: a row for each question, with its best answers."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from PIL import ImageOps

from corpora.recipe.pictures import Region, open_picture
from sim.recipe.answers import Question
from sim.recipe.canvas import canvas, shorten

_TILE, _COLUMN, _ROW = 1.3, 1.5, 2.1  # inches


def draw_sheet(questions: Sequence[Question], title: str, file: Path, top: int) -> None:
    columns = 1 + max(3, min(top, max(len(question.answers) for question in questions)))
    width = columns * _COLUMN + 0.5
    with canvas(file, width, len(questions) * _ROW + 0.5) as axes:
        axes.text(0.15, 0.25, title, size=12, va="center")
        for row, (recipe, step, _, name, region, answers) in enumerate(questions):
            y = 0.8 + row * _ROW
            heading = f"{recipe.id}, step {step}: {recipe.step_text(step) if step else ''}"
            axes.text(0.15, y - 0.08, shorten(heading, int(width * 13)), size=9)
            _tile(axes, 0.15, y, region, name, "")
            for rank, answer in enumerate(answers[:top], 1):
                _tile(axes, 0.45 + rank * _COLUMN, y, answer.region, answer.name, f"{rank}. score {answer.score:.2f}")


def _tile(axes: Axes, x: float, y: float, region: Region | None, name: str, remark: str) -> None:
    middle = x + _TILE / 2
    if region is None:
        lines = "\n".join(textwrap.wrap(shorten(name, 60), 12))
        axes.text(middle, y + _TILE / 2, lines, ha="center", va="center", bbox={"boxstyle": "round", "fc": "0.94"})
    else:
        picture = ImageOps.pad(open_picture(region), (160, 160), color="white")
        axes.imshow(picture, extent=(x, x + _TILE, y + _TILE, y), aspect="auto")
    caption = "\n".join(filter(None, [remark, region and shorten(name, 22)]))
    axes.text(middle, y + _TILE + 0.04, caption, size=8, ha="center", va="top")
