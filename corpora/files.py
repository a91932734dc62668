"""Where data lives, and reading and writing whole files."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from envs.errors import InputError

MAX_BYTES = 2_000_000_000


def data_folder() -> Path:
    """`COMMONGROUND_DATA`, or a folder in the user's cache."""
    return Path(os.environ.get("COMMONGROUND_DATA") or platformdirs.user_cache_path("commonground") / "data")


def require_readable_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path}: {size:,} bytes is over the limit of {MAX_BYTES:,} for a file that is read whole")


def read_bytes(path: Path) -> bytes:
    require_readable_size(path, path.stat().st_size)
    return path.read_bytes()


def read_text(path: Path) -> str:
    """UTF-8 text, with or without a byte order mark, with any line ending."""
    require_readable_size(path, path.stat().st_size)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text (byte {error.start})") from None


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.stem}.{os.getpid()}.partial{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    finally:
        partial.unlink(missing_ok=True)
