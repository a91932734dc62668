"""A TorchRL rollout of random moves in the flat game. Needs the `trainers` extra."""

from torchrl.envs import PettingZooWrapper

from envs import dynamic_onecommon_v0
from envs.flat import FlatWrapper

flat = FlatWrapper(dynamic_onecommon_v0.parallel_env(), vocabulary=["dark", "light", "left", "right"], words=3)
rollout = PettingZooWrapper(flat, seed=0).rollout(50, break_when_any_done=False)
print(f"actions: {tuple(rollout['player', 'action'].shape)}")
print(f"games ended: {int(rollout['next', 'done'].sum())}")
