"""PPO for a team with one reward, with a critic that sees the whole game. It is a loss for the training loop."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from train.loop import Metrics


class Judged(NamedTuple):
    """What the policy, as it is now, makes of some decisions that it took."""

    log_probs: Tensor
    penalty: Tensor  # added to the loss: a KL term, or less entropy
    figures: Metrics


class Lesson(NamedTuple):
    """A minibatch. The tensors have an entry for each decision; one step may hold many, such as its words."""

    judge: Callable[[], Judged]
    cells: Tensor  # where it was taken, as step * games + game
    weights: Tensor


class Rollout(NamedTuple):
    """Tensors are (steps, games). `states` has one more step, from which a game cut short is bootstrapped."""

    states: Tensor
    rewards: Tensor
    acted: Tensor  # False before a game's start and after its end
    ended: Tensor  # the game ended with this step, so nothing follows
    lessons: Callable[[Tensor, int], list[Lesson]]  # from the advantages, that many minibatches
    figures: Metrics


@dataclass(frozen=True)
class Settings:
    minibatches: int = 4
    epochs: int = 1
    clip: float = 0.2
    discount: float = 1.0
    trace: float = 0.7  # GAE's lambda
    critic_first: int = 0  # rollouts in which only the critic learns

    @property
    def steps(self) -> int:
        """Of the optimiser, for each rollout."""
        return self.minibatches * self.epochs


def make_critic(features: int, width: int = 64) -> nn.Module:
    head = nn.Linear(width, 1)
    nn.init.zeros_(head.weight)
    nn.init.zeros_(head.bias)
    return nn.Sequential(
        nn.Linear(features, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), head, nn.Flatten(-2)
    )


def advantages(rollout: Rollout, values: Tensor, discount: float, trace: float) -> Tensor:
    """Generalised advantage estimates."""
    goes_on = discount * ~rollout.ended
    found = (rollout.rewards + goes_on * values[1:] - values[:-1]) * rollout.acted
    for step in reversed(range(len(found) - 1)):
        found[step] += trace * goes_on[step] * rollout.acted[step] * found[step + 1]
    return found


class PPO:
    """Keeps nothing from one rollout to the next, so a run can be resumed between any two."""

    def __init__(
        self, collect: Callable[[np.random.Generator], Rollout], critic: nn.Module, settings: Settings
    ) -> None:
        self.collect, self.critic, self.settings = collect, critic, settings

    def loss(self, step: int, rng: np.random.Generator) -> tuple[Tensor, Metrics]:
        settings = self.settings
        number, place = divmod(step, settings.steps)
        figures = {} if place else self._roll_out(rng, for_policy=number >= settings.critic_first)
        part = slice(place % settings.minibatches, None, settings.minibatches)
        loss = (self.critic(self._states[part]) - self._returns[part]).square().mean()
        figures["value_loss"] = loss.item()
        if not self._lessons:
            return loss, figures
        lesson, old_log_probs = self._lessons[place % len(self._lessons)]
        judged, advantage = lesson.judge(), self._advantages[lesson.cells]
        ratio = (judged.log_probs - old_log_probs).exp()
        gain = torch.minimum(ratio * advantage, ratio.clamp(1 - settings.clip, 1 + settings.clip) * advantage)
        figures["clipped"] = ((ratio - 1).abs() > settings.clip).float().mean().item()
        return loss - (gain * lesson.weights).sum() + judged.penalty, figures | judged.figures

    @torch.no_grad()
    def _roll_out(self, rng: np.random.Generator, for_policy: bool) -> Metrics:
        rollout = self.collect(rng)
        values = self.critic(rollout.states)
        found, acted = advantages(rollout, values, self.settings.discount, self.settings.trace), rollout.acted
        order = torch.randperm(int(acted.sum()), device=acted.device)
        self._states, self._returns = rollout.states[:-1][acted][order], (found + values[:-1])[acted][order]
        found = (found - found[acted].mean()) / (found[acted].std(correction=0) + 1e-6) * acted
        self._advantages = found.flatten()
        lessons = rollout.lessons(found, self.settings.minibatches) if for_policy else []
        self._lessons = [(lesson, lesson.judge().log_probs) for lesson in lessons]
        return dict(rollout.figures)
