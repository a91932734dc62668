"""Recorded games in a window or as a GIF: `python -m sim.replay`."""
