"""Finding the picture after an action: Visual Recipe Flow's gated joint embedding."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from agents.grounding import mlp
from agents.recipe.features import PictureNetwork
from agents.recipe.sight import SightSettings, Standardiser, cosines
from agents.recipe.text import Reading, SpanEncoder, TextSettings
from corpora.recipe.graph import Recipe
from corpora.recipe.pictures import Region

KIND = "recipe-retrieve"


@dataclass(frozen=True)
class RetrieverSettings:
    sight: SightSettings
    text: TextSettings | None
    before: bool
    ingredients: bool
    width: int
    joint_width: int
    blend: bool = False


class Asked(NamedTuple):
    """Some of a recipe's changes, as questions."""

    recipe: Recipe
    rows: list[int]  # in `recipe.changes`
    before: Tensor
    captions: Tensor | None = None  # each one's step, by the picture network's own text tower
    reading: Reading | None = None
    means: Tensor | None = None  # (rows, 3, tokens): action, object, traced ingredients

    def with_text(self, reading: Reading) -> "Asked":
        recipe, groups = self.recipe, []
        for row in self.rows:
            action, objects = recipe.changes[row].action, recipe.objects[row]
            traced = [food for id in objects.meant or [action] for food in recipe.raw_ingredients(id)]
            groups += [[recipe.nodes[id][1:] for id in ids] for ids in ([action], objects.named, traced)]
        return self._replace(reading=reading, means=reading.means(groups).unflatten(0, (-1, 3)))


def ask(chosen: Sequence[tuple[Recipe, list[int]]], network: PictureNetwork | None, captions: bool) -> list[Asked]:
    """Questions from rows that have a before picture; with no `network`, from any rows and of their text alone."""
    if network is None:
        return [Asked(recipe, rows, torch.empty(len(rows), 0)) for recipe, rows in chosen]
    changes = [(recipe, recipe.changes[row]) for recipe, rows in chosen for row in rows]
    sizes = [len(rows) for _, rows in chosen]
    before = network.pictures([Region(change.before) for _, change in changes if change.before]).split(sizes)
    asked = [Asked(recipe, rows, features) for (recipe, rows), features in zip(chosen, before, strict=True)]
    if not captions:
        return asked
    lines = [recipe.text[slice(*recipe.lines[recipe.line_of(change.action)])] for recipe, change in changes]
    return [one._replace(captions=said) for one, said in zip(asked, network.captions(lines).split(sizes), strict=True)]


class GatedEmbedding(nn.Module):
    """Miech et al. (2018): a linear map, gated by itself, onto the unit sphere."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.map, self.gate = nn.Linear(inputs, width), nn.Linear(width, width)

    def forward(self, inputs: Tensor) -> Tensor:
        mapped = self.map(inputs)
        return normalize(mapped * self.gate(mapped).sigmoid(), dim=-1)


class Retriever(nn.Module):
    """A blend adds two untrained cosines to the learned score: a candidate's to the before picture and to the step."""

    mixture: Tensor

    def __init__(self, settings: RetrieverSettings) -> None:
        super().__init__()
        self.settings, width = settings, settings.width
        self.spans = (2 + settings.ingredients) if settings.text else 0
        self.standardise = Standardiser(settings.sight.width)
        self.text = SpanEncoder(settings.text) if settings.text else None
        self.before = nn.Linear(settings.sight.width, width) if settings.before else None
        joined = settings.before * width + (self.spans * settings.text.width if settings.text else 0)
        self.question = nn.Sequential(mlp(joined, joined, width), GatedEmbedding(width, settings.joint_width))
        self.answer = nn.Sequential(
            mlp(settings.sight.width, width, width), GatedEmbedding(width, settings.joint_width)
        )
        self.register_buffer("mixture", torch.ones(3))

    def forward(self, asked: Sequence[Asked], candidates: Tensor) -> Tensor:
        """Distances (questions, candidates)."""
        parts = []
        if self.text is not None:
            spans = self.text([one.reading for one in asked], [one.means for one in asked])
            parts.append(spans[:, : self.spans].flatten(1))
        if self.before is not None:
            parts.append(self.before(self.standardise(torch.cat([one.before for one in asked]))))
        return distances(self.question(torch.cat(parts, 1)), self.answer(self.standardise(candidates)))

    def evidence(self, asked: Sequence[Asked], candidates: Tensor) -> Tensor:
        """What a blend weighs: (questions, candidates, 3)."""
        learned = -self(asked, candidates).cpu()
        return torch.stack([learned, similarity(asked, candidates), _described(asked, candidates)], -1)

    @torch.no_grad()
    def scores(self, asked: Sequence[Asked], candidates: Tensor) -> Tensor:
        """Higher is better."""
        if self.settings.blend:
            return self.evidence(asked, candidates) @ self.mixture.cpu()
        return -self(asked, candidates).cpu()


def similarity(asked: Sequence[Asked], candidates: Tensor) -> Tensor:
    return cosines(torch.cat([one.before for one in asked]), candidates)


def has_captions(asked: Sequence[Asked]) -> bool:
    return any(one.captions is not None and one.captions.any() for one in asked)


def untrained_scores(asked: Sequence[Asked], candidates: Tensor) -> Tensor:
    """A candidate's cosine to the before picture, plus that to the step if the network reads text."""
    return similarity(asked, candidates) + _described(asked, candidates)


def _described(asked: Sequence[Asked], candidates: Tensor) -> Tensor:
    if not has_captions(asked):
        return torch.zeros(sum(len(one.rows) for one in asked), len(candidates))
    return cosines(torch.cat([one.captions for one in asked if one.captions is not None]), candidates)


def distances(first: Tensor, second: Tensor) -> Tensor:
    """Between rows of unit length."""
    return (2 - 2 * first @ second.T).clamp(min=1e-8).sqrt()
