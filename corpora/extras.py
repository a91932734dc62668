"""Heavy libraries live in extras; a missing one is reported with the command that installs it."""

from importlib.util import find_spec

from envs.errors import InputError


def require_extra(extra: str, *modules: str) -> None:
    """Refuse to go on unless each of the top-level `modules`, which `extra` installs, is there."""
    missing = [module for module in modules if find_spec(module) is None]
    if missing:
        names = " and ".join(missing)
        raise InputError(f'this needs {names}, from the {extra} extra: in a clone, run pip install ".[{extra}]"')
