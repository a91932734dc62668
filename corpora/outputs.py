"""Writing files. Each appears whole or not at all, and a place that cannot take one is refused before any work."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from envs.errors import InputError


def require_writable(path: Path) -> None:
    """`path` is a file to write or a folder to fill, and need not exist. Nothing is left behind."""
    nearest = path if path.is_dir() else next(filter(Path.exists, path.absolute().parents))
    with _naming(path), tempfile.TemporaryFile(dir=nearest, buffering=0) as probe:
        probe.write(b"\0")


def require_unused(path: Path) -> None:
    """Also refuse a file that exists, and a folder with anything in it."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} already exists and would be overwritten; choose another name")
    require_writable(path)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` only once it is whole."""
    partial = path.with_name(f".{path.stem[:50]}.{os.getpid()}.partial{path.suffix}")
    try:
        with _naming(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield partial
            partial.replace(path)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def write_whole(path: Path, content: str | bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def append_line(path: Path, line: bytes) -> None:
    """All of it or none, since half a line would spoil the file for every reader."""
    with _naming(path), path.open("ab", buffering=0) as file:
        size = os.fstat(file.fileno()).st_size
        try:
            while line:
                line = line[file.write(line) :]
        finally:
            if line and os.fstat(file.fileno()).st_size > size:
                file.truncate(size)


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    """The system's own error names a temporary file or, when the disk is full, none."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from None
