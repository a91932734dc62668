"""Frozen networks' outputs, kept on disk under a hash of the network and the input."""

import contextlib
import hashlib
import sqlite3
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

import platformdirs
import safetensors.torch
import torch
from torch import Tensor

from corpora.command import progress_bar
from envs.errors import InputError

Item = TypeVar("Item")
BATCH = 16


def cache_folder(chosen: Path | None = None) -> Path:
    return chosen or platformdirs.user_cache_path("commonground") / "recipe"


def cached(
    folder: Path, network: str, items: Mapping[str, Item], compute: Callable[[list[Item]], list[Tensor]]
) -> dict[str, Tensor]:
    """A tensor for each key of `items`. Each batch is stored as it is made, so a stopped run loses little."""
    folder.mkdir(parents=True, exist_ok=True)
    file, identity = folder / "features.sqlite", _identity(network)
    names = {key: hashlib.sha256(f"{identity}\n{key}".encode()).hexdigest() for key in items}
    try:
        with contextlib.closing(sqlite3.connect(file, timeout=60)) as store, progress_bar() as bar:
            store.execute("CREATE TABLE IF NOT EXISTS features (name TEXT PRIMARY KEY, tensor BLOB)")
            found = {
                key: safetensors.torch.load(stored)["features"]
                for key, name in names.items()
                for (stored,) in store.execute("SELECT tensor FROM features WHERE name = ?", [name])
            }
            missing = [key for key in items if key not in found]
            for start in bar.track(range(0, len(missing), BATCH), description=network):
                keys = missing[start : start + BATCH]
                with torch.no_grad():
                    made = [tensor.float().cpu().clone() for tensor in compute([items[key] for key in keys])]
                found.update(zip(keys, made, strict=True))
                rows = [(names[key], safetensors.torch.save({"features": found[key]})) for key in keys]
                with store:
                    store.executemany("INSERT OR REPLACE INTO features VALUES (?, ?)", rows)
    except (sqlite3.Error, safetensors.SafetensorError) as error:
        raise InputError(f"{file}: the feature cache cannot be used ({error}); delete it or pass --cache") from None
    return found


def _identity(network: str) -> str:
    """A network in a folder may be saved again under the same name."""
    files = sorted(Path(network).iterdir()) if Path(network).is_dir() else []
    return repr([network, *((file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files)])
