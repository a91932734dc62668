import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def example(capsys):
    def figures(name):
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return dict(line.split(": ", 1) for line in capsys.readouterr().out.splitlines())

    return figures


def test_own_player(example, run, monkeypatch):
    assert example("own_player.py").keys() == {"player_0", "player_1", "turns won"}
    monkeypatch.syspath_prepend(EXAMPLES)
    assert run("sim.selfplay", "--agent", "own_player:Loyal", "--games", 100, "--json")["mean_turns"] > 0.7


def test_batched_game(example):
    assert 1.1 < float(example("batched_game.py")["turns won"]) < 1.4


def test_stable_baselines_beats_random(example):
    pytest.importorskip("stable_baselines3")
    scores = example("stable_baselines.py")
    assert float(scores["PPO"]) > 3 * float(scores["random"]) > 0


def test_torchrl_rollout(example):
    pytest.importorskip("torchrl")
    printed = example("torchrl_rollout.py")
    assert printed["actions"] == "(50, 2, 4)" and int(printed["games ended"]) > 5
