"""Supervised training of the GRU player: `python -m train.dialogue`."""
