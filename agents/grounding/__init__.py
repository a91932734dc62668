"""Encoders that every task shares: text, a set of entities, time, and text against entities."""

from agents.grounding.entities import EntitySetEncoder, TimeEncoder, mlp
from agents.grounding.reader import EntityReader, GatedScan
from agents.grounding.scorer import Scorer
from agents.grounding.text import TextEncoder, WordEmbedding
from agents.grounding.vocabulary import PAD, UNKNOWN, Vocabulary

__all__ = [
    "PAD",
    "UNKNOWN",
    "EntityReader",
    "EntitySetEncoder",
    "GatedScan",
    "Scorer",
    "TextEncoder",
    "TimeEncoder",
    "Vocabulary",
    "WordEmbedding",
    "mlp",
]
