"""The parallel game with numbers in place of text, for trainers that take no Text spaces."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv
from pettingzoo.utils import BaseParallelWrapper

from envs.errors import InputError
from envs.layout import MESSAGE_LIMIT, NO_PICK


def split_words(text: str) -> list[str]:
    return re.findall(r"[\w']+|[^\w\s]", text.lower())


class Numbers:
    """Turns observations into flat float32 arrays, and MultiDiscrete actions into text.

    An action is `[select, word, word, ...]` with `words` words: 0 is no word, and n is `vocabulary[n - 1]`.
    `message` holds the same numbers for the first `heard` words of the partner's message that are in the vocabulary.
    """

    def __init__(
        self,
        original: spaces.Dict,
        vocabulary: Sequence[str],
        words: int = 8,
        heard: int = 32,
        tokenize: Callable[[str], list[str]] = split_words,
    ) -> None:
        if isinstance(vocabulary, str) or not vocabulary or words < 0 or heard < 1:
            raise InputError("the flat game needs a list of words, `words` from 0 and `heard` from 1")
        self.vocabulary, self.heard, self.tokenize = list(vocabulary), heard, tokenize
        self._numbers = {word.lower(): number for number, word in enumerate(vocabulary, 1)}
        self.action_space = spaces.MultiDiscrete([NO_PICK + 1] + [len(vocabulary) + 1] * words)
        self.observation_space = spaces.Dict({key: self._flat(space) for key, space in original.items()})

    def observation(self, seen: dict[str, Any]) -> dict[str, np.ndarray]:
        known = [self._numbers[word] for word in self.tokenize(seen["message"]) if word in self._numbers]
        numeric = seen | {"message": (known + [0] * self.heard)[: self.heard]}
        return {key: np.array(value, np.float32).ravel() for key, value in numeric.items()}

    def action(self, numbers: Any) -> dict[str, Any]:
        if not self.action_space.contains(np.asarray(numbers)):
            raise InputError(f"an action must be in {self.action_space}")
        select, *words = np.asarray(numbers).tolist()
        return {"message": " ".join(self.vocabulary[n - 1] for n in words if n)[:MESSAGE_LIMIT], "select": select}

    def _flat(self, space: spaces.Space) -> spaces.Box:
        if isinstance(space, spaces.Box):
            return spaces.Box(space.low.ravel().astype(np.float32), space.high.ravel().astype(np.float32))
        if isinstance(space, spaces.Discrete):
            return spaces.Box(0, max(int(space.n) - 1, 1), (1,), np.float32)
        return spaces.Box(0, len(self.vocabulary), (self.heard,), np.float32)


class FlatWrapper(BaseParallelWrapper):
    """A `parallel_env` with the observations and actions of `Numbers`, which takes the other arguments."""

    def __init__(self, env: ParallelEnv, vocabulary: Sequence[str], **options: Any) -> None:
        super().__init__(env)
        self.numbers = {a: Numbers(env.observation_space(a), vocabulary, **options) for a in env.possible_agents}
        self.observation_spaces = {agent: numbers.observation_space for agent, numbers in self.numbers.items()}
        self.action_spaces = {agent: numbers.action_space for agent, numbers in self.numbers.items()}

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[dict, dict]:
        observations, infos = self.env.reset(seed=seed, options=options)
        return self._flatten(observations), infos

    def step(self, actions: dict[str, Any]) -> tuple[dict, dict, dict, dict, dict]:
        observations, *rest = self.env.step({agent: self.numbers[agent].action(a) for agent, a in actions.items()})
        return self._flatten(observations), *rest  # type: ignore[return-value]

    def _flatten(self, observations: dict[str, Any]) -> dict[str, Any]:
        return {agent: self.numbers[agent].observation(seen) for agent, seen in observations.items()}
