"""Work with data files: `python -m corpora COMMAND`."""

import importlib
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from tyro.conf import Positional

from corpora.command import run_command
from corpora.tables import print_tables
from envs.errors import InputError

# Each module has `recognises(path) -> bool` and `stats(path) -> list[Table]`.
KINDS = {
    "games": "corpora.game_stats",
}


@dataclass
class Stats:
    """Count what a corpus holds, as its paper does."""

    path: Positional[Path]
    kind: str | None = None
    """What PATH holds, if that cannot be told from it."""
    json: bool = False

    def run(self) -> None:
        print_tables(_kind_of(self.path, self.kind).stats(self.path), self.json)


def _kind_of(path: Path, kind: str | None) -> ModuleType:
    path.stat()
    if kind is not None and kind not in KINDS:
        raise InputError(f"--kind must be one of {', '.join(KINDS)}, not {kind}")
    for name, module in KINDS.items():
        if name == kind or (kind is None and importlib.import_module(module).recognises(path)):
            return importlib.import_module(module)
    raise InputError(f"{path}: cannot tell what this holds; pass --kind ({', '.join(KINDS)})")


if __name__ == "__main__":
    run_command(Stats, lambda command: command.run())
