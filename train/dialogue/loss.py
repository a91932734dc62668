"""The supervised loss: find the referents, foresee the pick, and imitate the moves worth imitating."""

from torch import Tensor
from torch.nn.functional import cross_entropy

from agents.dialogue.gru.batch import Batch
from agents.dialogue.gru.model import DialogueModel
from envs.layout import NO_PICK

WEIGHTS = {"target": 1.0, "referents": 2.0, "plan": 0.5, "words": 2.0}


def supervised_loss(model: DialogueModel, batch: Batch) -> tuple[Tensor, dict[str, float]]:
    heard = model.hear(batch)
    picked = (batch.targets != NO_PICK).sum().clamp(min=1)
    logits = model.target_logits(heard, batch.ends)
    parts = {"target": cross_entropy(logits, batch.targets, ignore_index=NO_PICK, reduction="sum") / picked}
    if len(batch.mentions):
        parts["referents"] = cross_entropy(model.referent_logits(heard, batch.mentions), batch.mentions[:, 3])
    if len(batch.decisions.row):
        now = model.situation(heard, batch.decisions)
        moves = model.move_logits(now, batch.choices)
        parts["plan"] = sum(map(cross_entropy, moves.plan, batch.choices[:4]), start=logits.new_zeros(()))
        parts["words"] = cross_entropy(moves.words, moves.word)
        # So that the belief means something in the middle of a dialogue too.
        so_far = cross_entropy(
            model.planner.target_logits(now), batch.targets[batch.decisions.row], ignore_index=NO_PICK, reduction="none"
        )
        parts["target"] = parts["target"] + 0.2 * so_far.mean()
    loss = sum((WEIGHTS[name] * part for name, part in parts.items()), start=logits.new_zeros(()))
    return loss, {f"{name}_loss": part.item() for name, part in parts.items()}
