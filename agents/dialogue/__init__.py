"""Players of the dot game: GRU, scripted and baseline."""
