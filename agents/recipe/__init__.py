"""Models that ground recipes in pictures: retrieve, ground and link."""

from pathlib import Path

RUNS = Path("runs/recipe")  # where training leaves them unless told
