"""Vectors for entities (dots, boxes, objects): among the others, and over time."""

import torch
from torch import Tensor, nn


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(inplace=True), nn.Linear(hidden, outputs))


class EntitySetEncoder(nn.Module):
    """Gives each entity a vector from its own features and its relations to the others. Order does not matter."""

    def __init__(self, features: int, pair_features: int, width: int, pair_width: int) -> None:
        super().__init__()
        self.own = nn.Linear(features, width)
        self.relation = mlp(pair_features, pair_width, pair_width)
        self.pooled = nn.Linear(pair_width, width, bias=False)
        self.mix = mlp(width, width, width)
        self.norm = nn.LayerNorm(width)

    def forward(self, features: Tensor, pair_features: Tensor, present: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Features (..., n, f), pair features (..., n, n, p) and a mask (..., n) to entity and pair vectors."""
        pairs = self.relation(pair_features)
        counted = ~torch.eye(features.shape[-2], dtype=torch.bool, device=features.device)
        if present is not None:
            counted = counted & present[..., None, :]
        entities = self.own(features) + self.pooled((pairs.relu() * counted[..., None]).amax(-2))
        return self.norm(entities + self.mix(entities)), pairs


class TimeEncoder(nn.Module):
    """A GRU over each entity's frames."""

    def __init__(self, features: int, width: int) -> None:
        super().__init__()
        self.network = nn.GRU(features, width)

    def forward(self, frames: Tensor) -> Tensor:
        """(..., frames, features) to the last state (..., width)."""
        _, last = self.network(frames.flatten(0, -3).transpose(0, 1))
        return last[0].unflatten(0, frames.shape[:-2])
