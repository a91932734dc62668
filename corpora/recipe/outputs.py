"""Where commands may write."""

from pathlib import Path

from envs.errors import InputError

RUNS = Path("runs/recipe")  # where training leaves its models unless told


def require_unused(path: Path) -> None:
    """Refuse a file that exists and a folder with anything in it."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} is already there and would be overwritten; choose another --out")
