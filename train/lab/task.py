"""Teaching a sentence model: the negative log likelihood of equation 6."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from agents.grounding import PAD, Vocabulary
from agents.lab.model import SentenceModel
from agents.lab.settings import END, MARKERS, START, Method
from agents.lab.sources import items_of, make_batch, target_ids
from train.lab.examples import Example

POOL = 4  # batches drawn at once and sorted by length, which halves the padding


class Loss(NamedTuple):
    total: Tensor
    words: int


def count_words(examples: Sequence[Example], min_count: int, verbs: Sequence[str]) -> tuple[str, ...]:
    """The `verbs` are kept however rare they are, or a model of a small corpus might have none to open with."""
    texts = [*(word for example in examples for word in example.words), *list(verbs) * min_count]
    return Vocabulary.count((part for text in texts for part in text.split()), min_count, MARKERS).words


def without_verb(example: Example, method: Method) -> Example:
    """The model must now choose the verb, and write it word by word."""
    words = [*example.words[0].split(), *example.words[1:]] if method == "careful" else example.words
    return Example(example.source._replace(verb=None), words)


def draw(examples: Sequence[Example], size: int, rng: np.random.Generator) -> list[Example]:
    """A batch of sentences of about one length; every sentence is as likely as any other."""
    pool = sorted((examples[i] for i in rng.integers(len(examples), size=POOL * size)), key=lambda e: len(e.words))
    first = size * int(rng.integers(POOL))
    return pool[first : first + size]


def sentence_loss(model: SentenceModel, examples: Sequence[Example]) -> Loss:
    method, vocabulary, device = model.settings.method, model.vocabulary, model.word_bias.device
    sets = [items_of(example.source, method) for example in examples]
    targets = [
        torch.tensor(target_ids([START, *example.words, END], items, vocabulary, method))
        for example, items in zip(examples, sets, strict=True)
    ]
    ids = torch.nn.utils.rnn.pad_sequence(targets, batch_first=True, padding_value=PAD).to(device)
    batch = make_batch(sets, vocabulary, method).to(device)
    chances = model.predict(batch, model.encode(batch), ids[:, :-1]).gather(2, ids[:, 1:, None])[..., 0]
    counted = ids[:, 1:] != PAD
    return Loss(-(chances[counted] + 1e-12).log().sum(), int(counted.sum()))


def word_loss(model: SentenceModel, examples: Sequence[Example]) -> float:
    """The mean over all the words of `examples`."""
    ordered = sorted(examples, key=lambda example: len(example.words))
    losses = [sentence_loss(model, ordered[first : first + 128]) for first in range(0, len(ordered), 128)]
    return sum(float(loss.total) for loss in losses) / sum(loss.words for loss in losses)
