"""A picture of one or more runs."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from corpora.outputs import replacing
from train.loop import Metrics


def draw_curves(runs: Mapping[str, Sequence[Metrics]], names: Sequence[str], path: Path) -> None:
    """A plot for each of `names` that was measured, with a line for each run."""
    names = [name for name in names if any(name in row for history in runs.values() for row in history)]
    columns = min(len(names), 4)
    rows = math.ceil(len(names) / columns)
    figure = Figure(figsize=(3 * columns + 0.5, 2.3 * rows + 0.4), layout="constrained")
    for place, name in enumerate(names, 1):
        axes = figure.add_subplot(rows, columns, place, title=name.replace("_", " "), xlabel="step")
        for label, history in runs.items():
            points = [(row["step"], row[name]) for row in history if name in row]
            axes.plot(*zip(*points, strict=True), marker=".", label=label if place == 1 else None)
        axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=len(runs), frameon=False)
    with replacing(path) as partial:
        figure.savefig(partial, dpi=80)
