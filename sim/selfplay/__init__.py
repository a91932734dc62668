"""Batched games between two players: `python -m sim.selfplay`."""
