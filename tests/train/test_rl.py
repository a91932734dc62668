import copy
import functools

import numpy as np
import pytest
import torch
from gymnasium import spaces
from pettingzoo import ParallelEnv

from agents.checkpoint import load_tensors
from agents.dialogue.registry import WEIGHTS, load_model, load_side
from train.rl import command
from train.rl.lessons import Teacher
from train.rl.parallel import Team
from train.rl.ppo import Rollout, advantages
from train.rl.rollouts import Arena

SMALL = ["--games", 6, "--turns", 8, "--minibatches", 2, "--evaluation-games", 2, "--no-people"]


class Signalling(ParallelEnv):
    """The sender sees one of three colours and sends a sign; the receiver then names the colour."""

    possible_agents = ["sender", "receiver"]

    def __init__(self, cut=False):
        self.cut = cut

    def observation_space(self, agent):
        return spaces.Box(0, 1, (3,))

    def action_space(self, agent):
        return spaces.Discrete(3)

    def reset(self, seed=None, options=None):
        self.agents, self.colour, self.sent = self.possible_agents, seed % 3, False
        return {"sender": np.eye(3, dtype="f")[self.colour], "receiver": np.zeros(3, "f")}, {}

    def step(self, actions):
        over, self.sent = self.sent, True
        self.agents = [] if over else self.agents
        seen = {"sender": np.zeros(3, "f"), "receiver": np.eye(3, dtype="f")[0 if self.cut else actions["sender"]]}
        return seen, {"receiver": float(over and actions["receiver"] == self.colour)}, {"receiver": over}, {}, {}


@pytest.mark.parametrize("cut, low, high", [(False, 0.9, 1), (True, 0.2, 0.45)])
def test_ppo_learns_a_signalling_game_only_with_its_messages(cut, low, high):
    torch.manual_seed(0)
    team = Team(functools.partial(Signalling, cut), games=128, entropy=0.1)
    team.learn(rollouts=20, seed=0, quiet=True)
    assert low <= team.returns(np.random.default_rng(0)).mean() <= high


def test_a_cut_game_is_bootstrapped_and_an_ended_one_is_not():
    ended = torch.tensor([[False, False, True], [True, False, False]])
    acted = torch.tensor([[True, True, True], [True, True, False]])
    rollout = Rollout(None, torch.ones(2, 3), acted, ended, None, {})
    values = torch.tensor([[0.0] * 3, [5.0] * 3, [10.0] * 3])
    assert advantages(rollout, values, discount=1, trace=1).tolist() == [[2, 12, 1], [-4, 6, 0]]


def test_rollouts_pay_for_words_moves_and_misses_and_make_no_stray_tensor():
    model = load_model("gru")
    teacher = Teacher(model, copy.deepcopy(model), 0.5, 1, 1)
    arena = Arena(teacher, [None, load_side("random")], 12, 8, 30, word_cost=0.001, move_cost=0.01, lookalikes=0)
    with torch.device("meta"):
        rollout = arena.collect(np.random.default_rng(0))
        lessons = rollout.lessons(rollout.rewards, 2)
        judged = lessons[0].judge()
    assert not rollout.ended[:, :6].all() and rollout.acted[-1, :6].any()
    assert rollout.rewards[rollout.ended].max() < -1 and (rollout.rewards[rollout.acted] <= -0.01).all()
    assert -0.1 < rollout.rewards[rollout.acted & ~rollout.ended].min() < -0.015
    assert all(rollout.acted.flatten()[lesson.cells].all() for lesson in lessons)
    assert judged.log_probs.shape == lessons[0].cells.shape and -0.5 < judged.log_probs.mean() < 0
    assert judged.penalty.item() == pytest.approx(0, abs=1e-5)


def test_a_killed_run_resumes_to_the_same_weights_and_they_play(run, monkeypatch, tmp_path):
    flags = [*SMALL, "--rollouts", 2, "--evaluate-every", 1, "--partners", "self", "frozen", "scripted"]
    run("train.rl", *flags, "--out", tmp_path / "whole")
    evaluations = [command.evaluate] * 2
    with monkeypatch.context() as patch, pytest.raises(IndexError):
        patch.setattr(command, "evaluate", lambda *arguments: evaluations.pop()(*arguments))
        run("train.rl", *flags, "--out", tmp_path / "killed")
    run("train.rl", *flags, "--out", tmp_path / "killed", "--resume")
    folders = tmp_path / "whole", tmp_path / "killed", WEIGHTS / "gru-supervised"
    whole, resumed, start = (load_tensors(folder / "weights.safetensors")[0] for folder in folders)
    torch.testing.assert_close(resumed, whole, atol=0, rtol=0)
    assert not torch.equal(whole["planner.intent.0.weight"], start["planner.intent.0.weight"])
    assert (tmp_path / "whole/curves.png").stat().st_size and any((tmp_path / "whole/logs").iterdir())
    assert run("sim.selfplay", "--agent", tmp_path / "whole", "--games", 10, "--json")["mean_turns"] > 3


def test_two_ranks_tune_together(torchrun, tmp_path):
    launcher = torchrun("train.rl", *SMALL, "--rollouts", 1, "--supervised", 0, "--out", tmp_path)
    assert "Saved" in launcher.communicate()[0] and launcher.returncode == 0


def test_the_mpe_command_scores_three_kinds_of_play(run):
    pytest.importorskip("mpe2")
    (rows,) = run("train.mpe", "--rollouts", 1, "--games", 4, "--test-rollouts", 1, "--json").values()
    assert [row["players"] for row in rows] == ["random play", "PPO, messages cut", "PPO"]
    assert all(row["95% from"] < row["return"] < 0 for row in rows)
