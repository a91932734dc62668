"""The dialogue model: a dot encoder, a listener, a planner and a speaker."""

from pathlib import Path
from typing import NamedTuple

from torch import Tensor, nn

from agents.checkpoint import load_checkpoint, save_checkpoint
from agents.dialogue.gru.batch import Batch, Choices, Points
from agents.dialogue.gru.dots import DotEncoder, FrameByFrameEncoder
from agents.dialogue.gru.heads import Planner, ReferentHead, Situation
from agents.dialogue.gru.listener import Listener, Reading
from agents.dialogue.gru.settings import Settings
from agents.dialogue.gru.speaker import AttendingSpeaker, PlannedSpeaker, Speaker
from agents.dialogue.gru.words import FIRST_WORD, Words
from agents.grounding import WordEmbedding

KIND = "dialogue"


class Heard(NamedTuple):
    reading: Reading
    dots: Tensor
    pairs: Tensor


class MoveLogits(NamedTuple):
    """The model's logits for each part of some moves, given the parts before it."""

    plan: list[Tensor]  # intent, focus, anchor, picks
    words: Tensor  # for all the words of all the moves
    word: Tensor  # the word that was said there
    word_move: Tensor  # and the move it belongs to


class DialogueModel(nn.Module):
    speaker: Speaker

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings, self.words = settings, Words(settings.words)
        as_in_paper = settings.design == "paper"
        self.dots = FrameByFrameEncoder(settings) if as_in_paper else DotEncoder(settings)
        embedding = WordEmbedding(len(self.words), settings.embedding, word_dropout=0.02, reserved=FIRST_WORD)
        self.listener = Listener(settings, embedding)
        self.referents = ReferentHead(settings)
        self.planner = Planner(settings)
        if as_in_paper:
            self.speaker = AttendingSpeaker(settings, self.listener.text)
        else:
            self.speaker = PlannedSpeaker(settings, self.planner.plan_width)

    @classmethod
    def load(cls, path: Path) -> "DialogueModel":
        return load_checkpoint(path, KIND, Settings, cls)

    def save(self, folder: Path) -> None:
        save_checkpoint(folder, KIND, self.settings, self)

    def hear(self, batch: Batch) -> Heard:
        dots, pairs = self.dots(batch.view)
        return Heard(self.listener(batch.tokens, batch.meant, dots, pairs), dots, pairs)

    def situation(self, heard: Heard, points: Points) -> Situation:
        return self.planner.situation(*heard, *points)

    def target_logits(self, heard: Heard, points: Points) -> Tensor:
        return self.planner.target_logits(self.situation(heard, points))

    def referent_logits(self, heard: Heard, mentions: Tensor) -> Tensor:
        return self.referents(*heard, *mentions[:, :3].unbind(1))

    def move_logits(self, now: Situation, choices: Choices) -> MoveLogits:
        planner = self.planner
        chosen, neighbours = planner.chosen(now, choices.intent, choices.focus)
        plan = [
            planner.intent_logits(now),
            planner.focus_logits(now, choices.intent),
            planner.anchor_logits(chosen, neighbours, choices.focus),
            planner.pick_logits(chosen, choices.focus),
        ]
        state, guide = self.speaker.begin(now, planner.plan(chosen, neighbours, choices.anchor), choices.picks)
        return MoveLogits(plan, *self.speaker(state, guide, choices.words))
