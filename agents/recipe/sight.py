"""Vectors for pictures, and for boxes as entities among the other boxes of their picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from torch.nn.utils.rnn import pad_sequence

from agents.grounding import EntitySetEncoder
from agents.recipe.features import PictureNetwork
from corpora.recipe.boxes import Box, require_pictures
from corpora.recipe.graph import Recipe

_GEOMETRY = 4  # centre and size, as shares of the picture


@dataclass(frozen=True)
class SightSettings:
    network: str
    size: int | None
    width: int
    synthetic: bool  # whether the model was fitted to drawn pictures


class Standardiser(nn.Module):
    """Centres a frozen network's features and brings them to unit scale, whichever network it is."""

    mean: Tensor
    scale: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(()))

    def fit(self, features: Tensor) -> None:
        self.mean.copy_(features.mean(0))
        self.scale.copy_((features - features.mean(0)).square().mean().sqrt().clamp(min=1e-12))

    def forward(self, features: Tensor) -> Tensor:
        return (features.to(self.mean.device) - self.mean) / self.scale


class Seen(NamedTuple):
    """A recipe's boxes, picture by picture."""

    recipe: Recipe
    boxes: list[Box]
    features: Tensor
    geometry: Tensor
    counts: list[int]  # boxes in each picture


def see(recipes: Sequence[Recipe], boxes: Sequence[Box], network: PictureNetwork) -> list[Seen]:
    """The recipes that have any of the attached `boxes`."""
    require_pictures(boxes)
    features = network.pictures([box.region for box in boxes])
    rows: dict[str | None, dict[object, list[int]]] = {}
    for row, box in enumerate(boxes):
        rows.setdefault(box.recipe, {}).setdefault(box.picture, []).append(row)
    seen = []
    for recipe in recipes:
        if pictures := rows.get(recipe.id):
            order = [row for picture in pictures.values() for row in picture]
            own = [boxes[row] for row in order]
            corner, size = torch.tensor([box.rectangle for box in own]).chunk(2, 1)
            geometry = torch.cat([corner + size / 2, size], 1) / torch.tensor([2 * box.size for box in own])
            seen.append(Seen(recipe, own, features[order], geometry, [*map(len, pictures.values())]))
    return seen


class BoxEncoder(nn.Module):
    def __init__(self, features: int, width: int) -> None:
        super().__init__()
        self.standardise = Standardiser(features)
        self.entities = EntitySetEncoder(features + _GEOMETRY, _GEOMETRY + 1, width, pair_width=16)

    def forward(self, seen: Sequence[Seen]) -> Tensor:
        """(all boxes, width)."""
        counts = [count for recipe in seen for count in recipe.counts]
        flat = self.standardise(torch.cat([recipe.features for recipe in seen]))
        places = torch.cat([recipe.geometry for recipe in seen]).to(flat)
        looks, geometry = (pad_sequence(list(rows.split(counts)), batch_first=True) for rows in (flat, places))
        present = geometry[..., -1] > 0
        alike = normalize(looks, dim=-1) @ normalize(looks, dim=-1).mT
        pairs = torch.cat([geometry[:, None] - geometry[:, :, None], alike[..., None]], -1)
        return self.entities(torch.cat([looks, geometry], -1), pairs, present)[0][present]


def cosines(first: Tensor, second: Tensor) -> Tensor:
    return normalize(first, dim=-1) @ normalize(second, dim=-1).T
