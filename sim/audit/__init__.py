"""What a score does not tell of a player: whether it speaks the truth, and whether it follows what people type."""
