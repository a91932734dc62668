"""Finding and opening pictures."""

import os
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageOps

from envs.errors import InputError

SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff")

Rectangle = tuple[float, float, float, float]  # left, top, width, height


class Region(NamedTuple):
    """A picture, or a part of one."""

    file: Path
    rectangle: Rectangle | None = None


def picture_path(name: str, named_in: Path) -> Path:
    """A picture's name as a file gives it, from that file's folder, with either kind of slash."""
    return Path(os.path.normpath(named_in.parent / name.strip().replace("\\", "/")))


def picture_name(picture: Path, named_in: Path) -> str:
    return Path(os.path.relpath(picture, named_in.parent)).as_posix()


def list_pictures(folder: Path) -> list[Path]:
    files = folder.rglob("*") if folder.is_dir() else [folder]
    pictures = sorted(file for file in files if file.suffix.lower() in SUFFIXES and not file.name.startswith("."))
    if not pictures or not folder.exists():
        raise InputError(f"{folder}: no pictures there ({', '.join(SUFFIXES)})")
    return pictures


def open_picture(region: Region) -> Image.Image:
    """In RGB, turned as its camera says."""
    try:
        with Image.open(region.file) as stored:
            picture = ImageOps.exif_transpose(stored).convert("RGB")
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"{region.file}: not a readable picture ({error})") from None
    if region.rectangle is None:
        return picture
    left, top, width, height = region.rectangle
    return picture.crop((int(left), int(top), int(left) + max(1, round(width)), int(top) + max(1, round(height))))


def picture_size(file: Path) -> tuple[int, int]:
    return open_picture(Region(file)).size
