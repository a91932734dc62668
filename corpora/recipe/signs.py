"""Telling recipe files from other corpora without reading them whole."""

import itertools
import re
from pathlib import Path

from corpora.recipe.graph import TAGS
from corpora.recipe.synthetic import SYNTHETIC

_ENOUGH = 1 << 16
_SIGNS = {
    ".json": rb'"word_id"|"ne_tag"',
    ".jsonl": rb'(?s)\A(?=.*"steps"\s*:\s*\[)(?=.*"image"\s*:)',
    ".ann": rf"(?m)^\W*T\d+\t(?:{'|'.join(TAGS)}) \d".encode(),
    ".txt": rb"(?i)(?:\]|\xef\xbc\xbd)(?:\(|\xef\xbc\x88)action",
}


def recognises(path: Path) -> bool:
    if not path.is_dir():
        return _has_sign(path) or is_coco(path) or (path.suffix == ".txt" and _has_sign(path.with_suffix(".ann")))
    # A folder is judged by its own files, or else by its first ones, so that a folder of many corpora is not claimed.
    nested = (file for file in sorted(path.rglob("*")) if file.suffix in (".ann", ".json", ".jsonl"))
    own = itertools.islice(sorted(file for file in path.iterdir() if file.suffix in _SIGNS), 50)
    return (path / SYNTHETIC).exists() or any(map(_has_sign, itertools.chain(own, itertools.islice(nested, 1))))


def is_coco(path: Path) -> bool:
    return bool(re.search(rb'"(?:images|annotations|categories)"\s*:\s*\[', _head(path))) and path.suffix == ".json"


def _has_sign(file: Path) -> bool:
    return file.suffix in _SIGNS and bool(re.search(_SIGNS[file.suffix], _head(file)))


def _head(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(_ENOUGH)
