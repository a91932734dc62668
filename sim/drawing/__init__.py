"""What the play window, the replay and the report share to show a game."""
