"""Models and players, and the grounding encoders that they share."""
