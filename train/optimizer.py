"""AdamW, with orthogonalised momentum (Muon) for hidden matrices, which small models learn faster with."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn


class Optimizer:
    """Both rules take one learning rate, since Muon's steps are scaled to the size of Adam's."""

    def __init__(self, model: nn.Module, weight_decay: float, orthogonal: bool) -> None:
        tables = {id(module.weight) for module in model.modules() if isinstance(module, nn.Embedding)}
        self.parameters = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
        self.weight_decay = weight_decay
        self.state: dict[str, Tensor] = {"steps": torch.zeros((), dtype=torch.int64)}
        for name, weight in self.parameters.items():
            self.state[f"mean.{name}"] = torch.zeros_like(weight)
            if not (orthogonal and weight.ndim == 2 and min(weight.shape) >= 16 and id(weight) not in tables):
                self.state[f"square.{name}"] = torch.zeros_like(weight)

    @torch.no_grad()
    def step(self, base_rate: float, boosts: Mapping[str, float]) -> None:
        steps = int(self.state["steps"].add_(1))
        for name, weight in self.parameters.items():
            if weight.grad is None:
                continue
            rate = base_rate * boosts.get(name.partition(".")[0], 1)
            mean, square = self.state[f"mean.{name}"], self.state.get(f"square.{name}")
            mean.lerp_(weight.grad, 0.1)
            if square is None:
                update = _orthogonalise(weight.grad.lerp(mean, 0.9)) * (0.2 * max(weight.shape) ** 0.5)
            else:
                square.lerp_(weight.grad.square(), 0.01)
                update = mean / (1 - 0.9**steps) / ((square / (1 - 0.99**steps)).sqrt() + 1e-8)
            if weight.ndim > 1:
                weight.mul_(1 - rate * self.weight_decay)
            weight.sub_(update, alpha=rate)


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Newton-Schulz iteration in float32; torch's own Muon uses bfloat16, which most CPUs emulate slowly."""
    tall = matrix.shape[0] > matrix.shape[1]
    wide = (matrix.T if tall else matrix) / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = wide @ wide.T
        wide = torch.addmm(wide, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), wide, beta=3.4445)
    return wide.T if tall else wide
