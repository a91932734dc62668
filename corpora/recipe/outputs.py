"""Where commands may write."""

import os
from pathlib import Path

from envs.errors import InputError

RUNS = Path("runs/recipe")  # where training leaves its models unless told


def require_unused(path: Path) -> None:
    """Refuse, before any work is done, a file that exists, a folder with anything in it, and a place that is shut."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} is already there and would be overwritten; choose another --out")
    nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"{path}: {nearest} is not a folder that can be written to; choose another --out")
