"""How fast the game, the agent and training run: `python -m sim.bench`."""
