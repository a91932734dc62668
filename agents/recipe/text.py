"""Vectors for spans of a recipe, from an LSTM or from a frozen BERT."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence

from agents.grounding import PAD, TextEncoder, Vocabulary, WordEmbedding
from agents.recipe.features import TextNetwork
from corpora.recipe.graph import Range, Recipe
from corpora.recipe.words import normal, split_words


@dataclass(frozen=True)
class TextSettings:
    width: int
    input_width: int  # of a word's embedding, or of BERT's output
    words: tuple[str, ...] = ()
    bert: str | None = None


class Reading(NamedTuple):
    """A recipe's word ids, or BERT's vectors for its word pieces."""

    tokens: Tensor
    ranges: Tensor  # (tokens, 2), in characters
    lengths: list[int]  # of the stretches that the LSTM reads apart

    def means(self, groups: Sequence[Sequence[Range]]) -> Tensor:
        """Weights (groups, tokens) for the mean over each group's spans of the mean of their tokens; 0 if empty."""
        spans = torch.tensor([span for group in groups for span in group], dtype=torch.long).view(-1, 2)
        inside = ((self.ranges[:, 0] < spans[:, 1:]) & (self.ranges[:, 1] > spans[:, :1])).float()
        sizes = torch.tensor([len(group) for group in groups], dtype=torch.long)
        weights = inside / inside.sum(1, keepdim=True).clamp(min=1) / sizes.repeat_interleave(sizes)[:, None]
        return torch.zeros(len(groups), len(self.tokens)).index_add_(0, torch.repeat_interleave(sizes), weights)


def text_settings(training: Sequence[Recipe], width: int, word_width: int, bert: TextNetwork | None) -> TextSettings:
    if bert is not None:
        return TextSettings(width, bert.pieces(["a"])[0][1].shape[1], bert=bert.name)
    words = (recipe.text[start:end] for recipe in training for line in split_words(recipe) for start, end in line)
    return TextSettings(width, word_width, Vocabulary.count(map(normal, words)).words)


def read(
    recipes: Sequence[Recipe], settings: TextSettings, bert: TextNetwork | None, by_line: bool = True
) -> list[Reading]:
    for recipe in recipes:
        if not recipe.has_text:
            raise recipe.error("its text has not been downloaded")
    if bert is not None:
        pieces = iter(bert.pieces([recipe.text[slice(*line)] for recipe in recipes for line in recipe.lines]))
        return [_from_pieces(recipe, [next(pieces) for _ in recipe.lines]) for recipe in recipes]
    vocabulary = Vocabulary(settings.words)
    readings = []
    for recipe in recipes:
        lines = split_words(recipe, vocabulary.ids)
        ranges = [word for line in lines for word in line]
        ids = vocabulary.encode(normal(recipe.text[start:end]) for start, end in ranges)
        lengths = [len(line) for line in lines if line] if by_line else [len(ids)]
        readings.append(Reading(torch.tensor(ids), torch.tensor(ranges), lengths))
    return readings


def _from_pieces(recipe: Recipe, lines: list[tuple[Tensor, Tensor]]) -> Reading:
    ranges = [ranges + start for (ranges, _), (start, _) in zip(lines, recipe.lines, strict=True)]
    return Reading(torch.cat([vectors for _, vectors in lines]), torch.cat(ranges), [])


class SpanEncoder(nn.Module):
    def __init__(self, settings: TextSettings) -> None:
        super().__init__()
        self.encoder: TextEncoder | nn.Linear
        if settings.bert:
            self.encoder = nn.Linear(settings.input_width, settings.width, bias=False)
        else:
            embedding = WordEmbedding(len(settings.words), settings.input_width, word_dropout=0.03)
            self.encoder = TextEncoder(embedding, settings.width // 2, "lstm", bidirectional=True)

    def forward(self, readings: Sequence[Reading], means: Sequence[Tensor]) -> Tensor:
        """Each recipe's `Reading.means` (n, ..., tokens) to vectors (all n, ..., width)."""
        device = next(self.parameters()).device
        if isinstance(self.encoder, nn.Linear):
            pooled = [mean @ reading.tokens for mean, reading in zip(means, readings, strict=True)]
            return self.encoder(torch.cat(pooled).to(device))
        stretches = [part for reading in readings for part in reading.tokens.to(device).split(reading.lengths)]
        states = _states(self.encoder, stretches).split([len(reading.tokens) for reading in readings])
        return torch.cat([mean.to(device) @ state for mean, state in zip(means, states, strict=True)])


def _states(encoder: TextEncoder, stretches: list[Tensor]) -> Tensor:
    """The encoder's output for the words of all stretches, end to end.

    Packed sequences miss the CPU's fused LSTM. So each direction reads a copy that has its padding last.
    """
    right, left = (pad_sequence(stretches, padding_value=PAD, padding_side=side) for side in ("right", "left"))
    spare = -len(right) % 16  # the fused LSTM is planned anew for each length
    right, left = pad(right, (0, 0, 0, spare), value=PAD), pad(left, (0, 0, spare, 0), value=PAD)
    both = encoder.network(encoder.embedding(torch.cat([right, left], 1)))[0].transpose(0, 1)
    onward, backward = both.chunk(2)
    return torch.cat([onward.chunk(2, -1)[0][right.T != PAD], backward.chunk(2, -1)[1][left.T != PAD]], -1)
