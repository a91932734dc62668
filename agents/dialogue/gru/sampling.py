"""Drawing from a model by numbers that depend on the game alone, never on its batch."""

import torch
from torch import Tensor

_LOW = 0xFFFFFFFF


def mix(key: Tensor, value: Tensor) -> Tensor:
    """A 32-bit hash of two integers, on whichever device they are."""
    mixed = ((key ^ (key >> 32)) & _LOW) + (value + 1) * 0x3C6EF35F & _LOW
    mixed = (mixed ^ (mixed >> 16)) * 0x21F0AAAD & _LOW
    mixed = (mixed ^ (mixed >> 15)) * 0x735A2D97 & _LOW
    return mixed ^ (mixed >> 15)


def uniforms(key: Tensor, count: int) -> Tensor:
    """(count, len(key)) numbers strictly between 0 and 1."""
    return ((mix(key[None], torch.arange(count, device=key.device)[:, None]) >> 10) + 0.5) / (1 << 22)


def draw(logits: Tensor, temperature: float, uniform: Tensor) -> Tensor:
    if temperature < 1e-3:
        return logits.argmax(1)
    # The floor keeps exp clear of denormal numbers, which CPUs are slow at.
    weights = (logits - logits.amax(1, keepdim=True)).div_(temperature).clamp_(min=-60).exp_().cumsum_(1)
    return torch.searchsorted(weights, uniform[:, None] * weights[:, -1:]).squeeze(1)
