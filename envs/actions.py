"""Checking what a player hands in."""

import operator
import reprlib
from collections.abc import Mapping
from typing import Any

from envs.errors import InputError
from envs.layout import MESSAGE_LIMIT, NO_PICK

_KEYS = {"message", "select"}


def read_action(action: Any) -> tuple[str, int]:
    """The message and the slot of `{"message": str, "select": 0..7}`. A key left out is silence, or no new pick."""
    if not isinstance(action, (dict, Mapping)) or not action.keys() <= _KEYS:
        raise InputError(f'an action is {{"message": str, "select": 0..7}}, not {reprlib.repr(action)}')
    message, select = action.get("message", ""), action.get("select", NO_PICK)
    if not isinstance(message, str):
        raise InputError(f"an action's message must be text, not {reprlib.repr(message)}")
    if len(message) > MESSAGE_LIMIT:
        raise InputError(f"a message may have {MESSAGE_LIMIT} characters, not {len(message)}")
    try:
        slot = operator.index(select)
    except TypeError:
        slot = -1
    if not 0 <= slot <= NO_PICK:
        raise InputError(f"an action's select must be a whole number from 0 to {NO_PICK}, not {reprlib.repr(select)}")
    return message, slot
