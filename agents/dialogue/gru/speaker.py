"""Word-by-word language models that say what has been planned."""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad
from torch.nn.utils.rnn import pack_padded_sequence

from agents.dialogue.gru.heads import Situation
from agents.dialogue.gru.settings import Settings
from agents.dialogue.gru.words import END, FIRST_WORD, YOU
from agents.grounding import PAD, Scorer, TextEncoder, mlp


class Speaker(nn.Module):
    """A GRU that is given something to go by (`guide`) and predicts each next word, or the end."""

    network: nn.GRU
    embedding: nn.Embedding
    unspeakable: Tensor

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.vocabulary = nn.Linear(settings.embedding, len(settings.words))
        ids = torch.arange(len(settings.words))
        self.register_buffer("unspeakable", ((ids < FIRST_WORD) & (ids != END)) * -1e9, persistent=False)

    def begin(self, now: Situation, plan: Tensor, picks: Tensor) -> tuple[Tensor, Tensor]:
        """The GRU's first state, and the guide."""
        raise NotImplementedError

    def inputs(self, words: Tensor, guide: Tensor) -> Tensor:
        raise NotImplementedError

    def summary(self, state: Tensor, guide: Tensor) -> Tensor:
        raise NotImplementedError

    def logits(self, state: Tensor, guide: Tensor) -> Tensor:
        return linear(self.summary(state, guide), self.vocabulary.weight, self.vocabulary.bias + self.unspeakable)

    def step(self, word: Tensor, state: Tensor, guide: Tensor) -> Tensor:
        return torch.gru_cell(self.inputs(word, guide), state, *self.network.all_weights[0])

    def forward(self, state: Tensor, guide: Tensor, words: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For padded messages (n, words) that close with END: each word's logits, the word, and its message's row."""
        rows = torch.arange(len(words), device=words.device)[:, None].expand_as(words)
        laid_out = torch.stack([pad(words[:, :-1], (1, 0), value=YOU), words, rows], -1)
        packed = pack_padded_sequence(laid_out, (words != PAD).sum(1).cpu(), batch_first=True, enforce_sorted=False)
        before, word, row = packed.data.unbind(1)
        guide = guide[row]
        states, _ = self.network(packed._replace(data=self.inputs(before, guide)), state[None])
        return self.logits(states.data, guide), word, row


class PlannedSpeaker(Speaker):
    """Speaks of the dots that the planner's attention chose."""

    def __init__(self, settings: Settings, plan_width: int) -> None:
        super().__init__(settings)
        self.widths = [settings.speaker, settings.embedding, settings.speaker]
        self.embedding = nn.Embedding(len(settings.words), settings.embedding)
        self.embedding.weight.data.mul_(0.4)
        self.plan = mlp(plan_width + 1, 2 * settings.speaker, sum(self.widths))
        self.network = nn.GRU(2 * settings.embedding, settings.speaker)
        self.place, self.narrow = (
            nn.Linear(settings.speaker, settings.speaker),
            nn.Linear(settings.speaker, settings.embedding),
        )

    def begin(self, now: Situation, plan: Tensor, picks: Tensor) -> tuple[Tensor, Tensor]:
        planned = self.plan(torch.cat([plan, picks[:, None]], -1))
        return planned[:, : self.widths[0]].tanh(), planned[:, self.widths[0] :]

    def inputs(self, words: Tensor, guide: Tensor) -> Tensor:
        return torch.cat([self.embedding(words), guide[:, : self.widths[1]]], -1)

    def summary(self, state: Tensor, guide: Tensor) -> Tensor:
        return self.narrow(self.place(state).add_(guide[:, self.widths[1] :]).relu_())


class AttendingSpeaker(Speaker):
    """The paper's way: the GRU that read the dialogue goes on, and attends to the dots afresh at every word."""

    def __init__(self, settings: Settings, text: TextEncoder) -> None:
        super().__init__(settings)
        assert isinstance(text.network, nn.GRU)
        self.embedding, self.network = text.embedding, text.network
        self.attention = Scorer(settings.text, settings.context, 64)
        self.narrow = mlp(settings.text + settings.context, settings.speaker, settings.embedding)

    def begin(self, now: Situation, plan: Tensor, picks: Tensor) -> tuple[Tensor, Tensor]:
        return now.text, now.dots

    def inputs(self, words: Tensor, guide: Tensor) -> Tensor:
        return self.embedding(words)

    def summary(self, state: Tensor, guide: Tensor) -> Tensor:
        attended = (self.attention(state, guide).softmax(-1)[:, None] @ guide).squeeze(1)
        return self.narrow(torch.cat([state, attended], -1))
