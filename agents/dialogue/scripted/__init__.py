"""A rule-based player that speaks plain English and hears only text. Its games teach the GRU player about motion."""

from agents.dialogue.scripted.habits import Habits
from agents.dialogue.scripted.player import ScriptedPlayer

__all__ = ["Habits", "ScriptedPlayer"]
