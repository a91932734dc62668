"""Recorded games as one HTML page: `python -m sim.report`."""
