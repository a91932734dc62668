"""What a sentence is written from, as a set of items that can be attended to and copied."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from agents.grounding import PAD, UNKNOWN, Vocabulary
from agents.lab.settings import SEPARATOR, START, Method

MARKER, OBJECT, VERB = 1, 2, 3  # an item's role; 0 is padding
NAME_WORDS = 6  # a whole name is known by its last few words


class Source(NamedTuple):
    objects: tuple[str, ...]
    verb: str | None = None


class Item(NamedTuple):
    text: str
    role: int
    name: int  # which of the source's names it is, or is a word of


class Batch(NamedTuple):
    words: Tensor  # (batch, items, words), last word first
    roles: Tensor  # (batch, items)
    names: Tensor  # (batch, items)
    outputs: Tensor  # (batch, items): the output id that copying an item gives

    def to(self, device: torch.device) -> "Batch":
        return Batch(*(tensor.to(device) for tensor in self))

    def take(self, rows: Tensor) -> "Batch":
        return Batch(*(tensor[rows] for tensor in self))


def items_of(source: Source, method: Method) -> list[Item]:
    """[CLS], then whole names for the careful method, or the papers' words with [SEP] between names."""
    names = [(source.verb, VERB)] if source.verb else []
    names += [(name, OBJECT) for name in source.objects]
    items = [Item(START, MARKER, -1)]
    for index, (name, role) in enumerate(names):
        if method == "careful":
            items.append(Item(name, role, index))
        else:
            items += [Item(SEPARATOR, MARKER, -1)] * (index > 0) + [Item(word, role, index) for word in name.split()]
    return items


def output_ids(items: Sequence[Item], vocabulary: Vocabulary, method: Method) -> list[int]:
    """A known word keeps its id. A whole name or an unknown word gets one past the vocabulary, by its place."""
    if method == "careful":
        return [len(vocabulary) + place for place in range(len(items))]
    words = [item.text.lower() for item in items]
    return [vocabulary.ids.get(word, len(vocabulary) + words.index(word)) for word in words]


def target_ids(words: Sequence[str], items: Sequence[Item], vocabulary: Vocabulary, method: Method) -> list[int]:
    """The output ids of a sentence's words. In the careful method, a whole name is one of `words`."""
    outputs = zip(items, output_ids(items, vocabulary, method), strict=True)
    copied = {} if method == "no-copy" else {item.text.lower(): id for item, id in outputs if item.role != MARKER}
    return [copied.get(word.lower()) or vocabulary.ids.get(word, UNKNOWN) for word in words]


def make_batch(sets: Sequence[Sequence[Item]], vocabulary: Vocabulary, method: Method) -> Batch:
    def word_ids(item: Item) -> list[int]:
        ids = vocabulary.encode([item.text] if item.role == MARKER else item.text.lower().split()[::-1])
        return (ids + [PAD] * NAME_WORDS)[: NAME_WORDS if method == "careful" else 1]

    count = max(map(len, sets))
    full = [[*items, *[Item("", 0, -1)] * (count - len(items))] for items in sets]
    return Batch(
        torch.tensor([[word_ids(item) for item in items] for items in full]),
        torch.tensor([[item.role for item in items] for items in full]),
        torch.tensor([[item.name for item in items] for items in full]),
        torch.tensor([output_ids(items, vocabulary, method) for items in full]),
    )
