"""Reinforcement learning: one PPO core, for the dialogue game and for any small PettingZoo game."""
