"""JSON to typed records, with the place of whatever does not fit."""

from pathlib import Path
from typing import TypeVar

import msgspec

from envs.errors import InputError

Record = TypeVar("Record")


def decode(text: str, record: type[Record], place: Path | str, what: str) -> Record:
    try:
        return msgspec.json.decode(text, type=record, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{place}: not {what}: {error}") from None
