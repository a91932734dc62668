import pytest

from corpora.command import run_command
from sim.lab.__main__ import COMMANDS


@pytest.fixture
def lab(capsys):
    """Runs `python -m sim.lab` in this process, and returns what it printed."""

    def run(*words):
        run_command(COMMANDS, lambda command: command.run(), [str(word) for word in words])
        return capsys.readouterr().out

    return run
