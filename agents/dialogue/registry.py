"""From a player's name, as `--agent` and `--partner` take it, to the player."""

import functools
import importlib
from collections.abc import Callable
from pathlib import Path

import torch

from agents.dialogue.baselines import DarkestSide, RandomSide
from agents.dialogue.gru.model import DialogueModel
from agents.dialogue.gru.side import TEMPERATURE, GruSide
from agents.dialogue.players import EachGame, MakeSide, OneGame, Player
from agents.dialogue.scripted.side import ScriptedSide
from envs.errors import InputError

WEIGHTS = Path(__file__).with_name("weights")
SHIPPED = ("gru", "gru-supervised")
RULE_BASED: dict[str, MakeSide] = {"scripted": ScriptedSide, "darkest": DarkestSide, "random": RandomSide}


def load_model(name: str, device: torch.device | str = "cpu") -> DialogueModel | None:
    """The model behind a shipped name or a checkpoint's path, or None for a player of another kind."""
    if name in RULE_BASED or (_names_a_callable(name) and not Path(name).exists()):
        return None
    if name not in SHIPPED and not Path(name).exists():
        raise InputError(
            f"no player '{name}': give {', '.join([*SHIPPED, *RULE_BASED])}, a checkpoint's folder, or module:Name"
        )
    return DialogueModel.load(WEIGHTS / name if name in SHIPPED else Path(name)).to(device)


def load_side(name: str, device: torch.device | str = "cpu", temperature: float = TEMPERATURE) -> MakeSide:
    """A function from the players' seeds to one side of a batch of games."""
    if model := load_model(name, device):
        return functools.partial(GruSide, model=model, temperature=temperature)
    return RULE_BASED.get(name) or functools.partial(EachGame, make_player=_import(name), name=name)


def load_player(name: str = "gru", device: torch.device | str = "cpu", temperature: float = TEMPERATURE) -> OneGame:
    """A player for one game at a time. Call its `reset(seed)` before each."""
    return OneGame(load_side(name, device, temperature))


def is_gru(side: MakeSide) -> bool:
    return isinstance(side, functools.partial) and side.func is GruSide


def _names_a_callable(name: str) -> bool:
    module, colon, attribute = name.partition(":")
    return bool(colon) and all(part.isidentifier() for part in [*module.split("."), *attribute.split(".")])


def _import(name: str) -> Callable[[], Player]:
    module, _, attribute = name.partition(":")
    try:
        found = functools.reduce(getattr, attribute.split("."), importlib.import_module(module))
    except Exception as error:
        raise InputError(f"player {name} cannot be loaded: {type(error).__name__}: {error}") from error
    if not callable(found):
        raise InputError(f"player {name} must be a class or function that makes a player")
    return found
