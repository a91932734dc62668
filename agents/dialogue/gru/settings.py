"""What a dialogue model is built from, as its checkpoint stores it."""

from typing import Annotated, Literal

import msgspec

from corpora.turns import Style

Width = Annotated[int, msgspec.Meta(ge=2, le=4096)]
Ablation = Literal["none", "colour", "size", "location", "motion"]


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    design: Literal["reader", "paper"] = "reader"
    ablation: Ablation = "none"  # what the paper's design is kept from seeing
    embedding: Width = 64
    text: Width = 128
    dot: Width = 96
    pair: Width = 32
    evidence: Width = 48
    rounds: Annotated[int, msgspec.Meta(ge=0, le=32)] = 3
    context: Width = 128
    speaker: Width = 128
    dropout: float = 0.1
    style: Style = Style.SCRIPTED  # the one it speaks in
    words: Annotated[tuple[str, ...], msgspec.Meta(min_length=8)]
