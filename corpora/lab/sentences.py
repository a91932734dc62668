"""Sentences with WLP's entity tags, and the BioVL2 paper's filters on them."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

ACTION = "Action"
OBJECT_TAGS = ("Reagent", "Location", "Device")
SHORT = 20  # a short sentence has fewer tokens than this

TagFilter = Literal["all", "objects", "reagent-location"]
TAG_FILTERS: dict[TagFilter, tuple[str, ...] | None] = {
    "all": None,
    "objects": OBJECT_TAGS,
    "reagent-location": ("Reagent", "Location"),
}

# As in W-NUT's edition, "14,000xg", "Tris-HCl" and "1.5" are one token each.
TOKEN = re.compile(r"(?:[^\s.,;:!?()\[\]\"]|(?<=\d)[.,:](?=\d))+|\S")


class Entity(NamedTuple):
    tag: str
    start: int  # tokens[start:end]
    end: int


class Sentence(NamedTuple):
    tokens: tuple[str, ...]
    entities: tuple[Entity, ...]  # in order, none overlapping

    def names(self, tags: Sequence[str] | None) -> list[str]:
        """The words of each entity that has one of `tags`, or of every entity."""
        return [" ".join(self.tokens[start:end]) for tag, start, end in self.entities if tags is None or tag in tags]

    @property
    def verb(self) -> str | None:
        return next((name.lower() for name in self.names([ACTION])), None)

    @property
    def key(self) -> str:
        """The same for two sentences that differ only in case, spacing and punctuation."""
        return "".join(filter(str.isalnum, "".join(self.tokens).casefold()))

    def cut(self, start: int, end: int) -> "Sentence":
        """The tokens from `start` to `end`, with the entities that begin among them."""
        inside = (entity for entity in self.entities if start <= entity.start < end)
        return Sentence(self.tokens[start:end], tuple(Entity(t, a - start, min(b, end) - start) for t, a, b in inside))


def filtered(sentences: Iterable[Sentence], tags: TagFilter, short_only: bool) -> list[Sentence]:
    """The sentences that have an entity which passes the tag filter, and are short if that is asked."""
    return [s for s in sentences if s.names(TAG_FILTERS[tags]) and not (short_only and len(s.tokens) >= SHORT)]


def distinct(names: Iterable[str]) -> list[str]:
    """Each name once, whatever its case, as it was first spelled."""
    spellings: dict[str, str] = {}
    for name in names:
        spellings.setdefault(name.casefold(), name)
    return list(spellings.values())


def join_tokens(tokens: Iterable[str]) -> str:
    text = ""
    for token in tokens:
        text += token if not text or token in {".", ",", ";", ":", "!", "?", ")"} or text[-1] == "(" else f" {token}"
    return text
