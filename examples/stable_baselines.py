"""Stable-Baselines3 learns to play with the silent `darkest` player. Needs the `trainers` extra."""

import gymnasium
import numpy as np
from stable_baselines3 import PPO

from agents.dialogue.registry import load_player

env = gymnasium.make(
    "commonground/DynamicOneCommon-v0", partner=lambda: load_player("darkest"), vocabulary=["dark"], words=0
)
# Shade is all that this partner goes by, so the rest would only slow the learning.
env = gymnasium.wrappers.TransformObservation(env, lambda seen: seen["shade"][:7], gymnasium.spaces.Box(-1, 1, (7,)))
model = PPO("MlpPolicy", env, n_steps=512, batch_size=128, learning_rate=3e-3, gamma=0.5, seed=0, device="cpu")
model.learn(4000)


def turns_won(act):
    scores = np.zeros(300)
    for game in range(len(scores)):
        seen, ended = env.reset(seed=game + 1)[0], False
        while not ended:
            seen, reward, ended, _, _ = env.step(act(seen))
            scores[game] += reward
    return scores.mean()


rng = np.random.default_rng(0)
print(f"random: {turns_won(lambda seen: rng.integers(7, size=1)):.2f}")
print(f"PPO: {turns_won(lambda seen: model.predict(seen, deterministic=True)[0]):.2f}")
