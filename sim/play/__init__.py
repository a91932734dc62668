"""A person against an agent, in a window: `python -m sim.play`."""
