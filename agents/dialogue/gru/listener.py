"""Follows a turn's dialogue, keeping evidence on every dot. Tensors are time first: (words, batch, ...)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from agents.dialogue.gru.settings import Settings
from agents.dialogue.gru.words import END, PICKED, START
from agents.grounding import PAD, EntityReader, GatedScan, TextEncoder, WordEmbedding
from envs.layout import PICKABLE


class Memory(NamedTuple):
    """All that is carried from one message to the next."""

    text: Tensor  # (batch, text)
    dots: Tensor  # (batch, rounds, 7, width)


class Reading(NamedTuple):
    words: Tensor  # (words, batch, text), each word in its context
    evidence: Tensor  # (words, batch, 7, evidence)
    text_states: Tensor
    dot_states: list[Tensor]

    def memory_at(self, position: Tensor, row: Tensor) -> Memory:
        states = [states[position, row] for states in self.dot_states]
        dots = (
            torch.stack(states, 1)
            if states
            else self.evidence.new_zeros(len(row), 0, PICKABLE, self.evidence.shape[-1] // 2)
        )
        return Memory(self.text_states[position, row], dots)


class Listener(nn.Module):
    """Reads both ways within a message but only onward between messages, so it can be fed as a game goes."""

    def __init__(self, settings: Settings, embedding: WordEmbedding) -> None:
        super().__init__()
        text, width = settings.text, settings.evidence
        self.text = TextEncoder(embedding, text)
        self.dropout = nn.Dropout(settings.dropout)
        self.width = width
        self.rounds = nn.ModuleList(
            EntityReader(text, settings.dot, settings.pair, width) for _ in range(settings.rounds)
        )
        if settings.rounds:
            self.ahead = GatedScan(settings.embedding + text, text // 2)
            self.blend = nn.Linear(settings.embedding + text + text // 2, text)
            self.norm = nn.LayerNorm(text)
            self.meant = nn.Parameter(torch.randn(2, width) * 0.5)

    def forward(
        self, tokens: Tensor, meant: Tensor, dots: Tensor, pairs: Tensor, memory: Memory | None = None
    ) -> Reading:
        """`meant` (words, batch, 2) holds the focus and anchor slots behind one's own words, and 7 elsewhere."""
        embedded, states = self.text.resume(tokens, None if memory is None else memory.text)
        if not self.rounds:
            return Reading(self.dropout(states), states.new_zeros(*tokens.shape, PICKABLE, self.width), states, [])
        continues = ((tokens != PAD) & (tokens != END) & (tokens != PICKED) & (tokens != START)).to(states.dtype)
        so_far = self.dropout(torch.cat([embedded, states], -1))
        words = self.norm(self.blend(torch.cat([so_far, self.ahead.backwards(so_far, continues[..., None])], -1)))
        words = self.dropout(words)
        slots = torch.arange(PICKABLE, device=tokens.device)
        evidence = (meant[:, :, None] == slots[:, None]).to(states.dtype) @ self.meant
        dot_states = []
        for index, reader in enumerate(self.rounds):
            start = None if memory is None else memory.dots[:, index]
            evidence, remembered = reader(evidence, words, continues, dots, pairs, start)
            dot_states.append(remembered)
        return Reading(words, evidence, states, dot_states)
