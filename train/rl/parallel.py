"""Rollouts of any cooperative PettingZoo parallel game with vector observations and discrete actions."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from pettingzoo import ParallelEnv
from torch import Tensor, nn
from torch.distributions import Categorical

from train.loop import Metrics, Schedule, Task, fit
from train.rl.ppo import PPO, Judged, Lesson, Rollout, Settings, make_critic


class Team(nn.Module):
    """A small policy for each agent, and a critic on all their observations. The game must have a fixed length."""

    def __init__(self, make_env: Callable[[], ParallelEnv], games: int, entropy: float = 0.01) -> None:
        super().__init__()
        self.envs, self.entropy = [make_env() for _ in range(games)], entropy
        env: Any = self.envs[0]
        sizes = {agent: env.observation_space(agent).shape[0] for agent in env.possible_agents}
        self.policies = nn.ModuleDict({a: _policy(size, int(env.action_space(a).n)) for a, size in sizes.items()})
        self.critic = make_critic(sum(sizes.values()) + 1)

    def learn(self, rollouts: int, seed: int, learning_rate: float = 3e-3, quiet: bool = False) -> list[Metrics]:
        settings = Settings(minibatches=4, epochs=4, discount=0.9, trace=0.5)
        steps, interval = rollouts * settings.steps, max(1, rollouts // 10) * settings.steps
        schedule = Schedule(steps, learning_rate, weight_decay=0, orthogonal=False, validate_every=interval, seed=seed)
        return fit(Task(self, PPO(self.collect, self.critic, settings).loss), schedule, quiet=quiet)

    @torch.no_grad()
    def returns(self, rng: np.random.Generator, at_random: bool = False) -> np.ndarray:
        """Of one game in each environment."""
        return self.collect(rng, at_random).rewards.sum(0).numpy()

    def collect(self, rng: np.random.Generator, at_random: bool = False) -> Rollout:
        observations = [env.reset(seed=int(rng.integers(2**31)))[0] for env in self.envs]
        seen, taken, rewards = [self._stack(observations)], [], []
        while self.envs[0].agents:
            logits = {agent: policy(seen[-1][agent]) * (not at_random) for agent, policy in self.policies.items()}
            taken.append({agent: Categorical(logits=values).sample() for agent, values in logits.items()})
            results = [env.step({a: int(act[n]) for a, act in taken[-1].items()}) for n, env in enumerate(self.envs)]
            seen.append(self._stack([result[0] for result in results]))
            rewards.append([np.mean(list(result[1].values())) for result in results])
        reward = torch.tensor(rewards, dtype=torch.float32)
        ended = torch.zeros_like(reward, dtype=torch.bool)
        ended[-1] = torch.tensor([all(result[2].values()) for result in results])  # a truncated game is bootstrapped
        views = {agent: torch.stack([step[agent] for step in seen]) for agent in self.policies}
        actions = {agent: torch.cat([step[agent] for step in taken]) for agent in self.policies}
        clock = torch.linspace(0, 1, len(seen))[:, None, None].expand(-1, len(self.envs), 1) * ended.any()

        def lessons(advantages: Tensor, count: int) -> list[Lesson]:
            return [self._lesson(views, actions, cells) for cells in torch.randperm(reward.numel()).chunk(count)]

        states = torch.cat([*views.values(), clock], -1)
        return Rollout(states, reward, torch.ones_like(ended), ended, lessons, {"return": reward.sum(0).mean().item()})

    def _stack(self, observations: list[dict[str, np.ndarray]]) -> dict[str, Tensor]:
        return {agent: torch.as_tensor(np.stack([seen[agent] for seen in observations])) for agent in self.policies}

    def _lesson(self, views: dict[str, Tensor], actions: dict[str, Tensor], cells: Tensor) -> Lesson:
        def judge() -> Judged:
            chances = {
                a: Categorical(logits=policy(views[a].flatten(0, 1)[cells])) for a, policy in self.policies.items()
            }
            log_probs = torch.cat([chance.log_prob(actions[agent][cells]) for agent, chance in chances.items()])
            entropy = torch.cat([chance.entropy() for chance in chances.values()]).mean()
            return Judged(log_probs, -self.entropy * entropy, {"entropy": entropy.item()})

        every = cells.repeat(len(self.policies))
        return Lesson(judge, every, torch.full(every.shape, 1 / len(every)))


def _policy(inputs: int, actions: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, actions))
