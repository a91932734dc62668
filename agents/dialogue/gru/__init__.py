"""The GRU player: its model, and how turns of dialogue are fed to it."""
