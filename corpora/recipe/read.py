"""Recipes from a file or a folder, in whichever form they come."""

from pathlib import Path

from corpora.files import read_text
from corpora.recipe.graph import Recipe
from corpora.recipe.marked import read_marked
from corpora.recipe.photos import read_photos
from corpora.recipe.standoff import read_standoff
from corpora.recipe.vrf import read_vrf
from corpora.recipe.wikihow import read_wikihow
from envs.errors import InputError


def read_recipes(*paths: Path) -> list[Recipe]:
    recipes: dict[str, Recipe] = {}
    for path in paths:
        path.stat()
        found = [recipe for file in recipe_files(path) for recipe in _read_file(file)]
        if not found:
            raise InputError(f"{path}: no recipes there (VRF, wikiHow, brat, step photos or marked text)")
        for recipe in found:
            if recipes.setdefault(recipe.id, recipe) is not recipe:
                raise recipe.error(f"this id is also used in {recipes[recipe.id].file}")
    return list(recipes.values())


def recipe_files(path: Path) -> list[Path]:
    """A folder's files of the first kind that it has."""
    if not path.is_dir():
        return [path]
    if (path / "annotations.json").is_file():
        return [path / "annotations.json"]
    for pattern, sign in (("*.ann", ""), ("*.jsonl", '"steps"'), ("*.json", '"flows"')):
        if files := [file for file in _visible(path, pattern) if sign in read_text(file)]:
            return files
    return [file for file in _visible(path, "*.txt") if file.parent == path]


def _visible(folder: Path, pattern: str) -> list[Path]:
    files = sorted(folder.rglob(pattern))
    return [file for file in files if not any(part.startswith(".") for part in file.relative_to(folder).parts)]


def _read_file(file: Path) -> list[Recipe]:
    if file.with_suffix(".ann").exists() and file.suffix in (".ann", ".txt"):
        return [read_standoff(file)]
    if file.suffix.lower() == ".jsonl":
        return read_photos(file)
    if file.suffix.lower() == ".json":
        return [read_wikihow(file)] if '"article_id"' in read_text(file) else read_vrf(file)
    return [read_marked(file)]
