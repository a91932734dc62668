"""The mark that a drawn corpus carries, so that whatever is made from it says so."""

from collections.abc import Sequence
from pathlib import Path

from corpora.outputs import write_whole
from corpora.recipe.graph import Recipe

SYNTHETIC = "SYNTHETIC"  # a file in the corpus's folder
NOTICE = "Synthetic: the words are made up and the pictures are drawn by program."


def is_synthetic(recipes: Sequence[Recipe]) -> bool:
    return any((folder / SYNTHETIC).exists() for folder in {recipe.file.parent for recipe in recipes})


def mark_synthetic(folder: Path) -> None:
    write_whole(folder / SYNTHETIC, f"{NOTICE}\n")
