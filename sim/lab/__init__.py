"""Commands of the lab task: `python -m sim.lab`."""
