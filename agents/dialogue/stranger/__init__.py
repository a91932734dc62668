"""Rule-based partners that stand in for strangers. For evaluation only: keep their wording out of all training."""

from agents.dialogue.stranger.player import FinalStranger, ValidationStranger

__all__ = ["FinalStranger", "ValidationStranger"]
