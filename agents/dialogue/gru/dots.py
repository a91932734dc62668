"""A view to a vector for each pickable dot and each pair of them."""

import torch
from torch import Tensor, nn

from agents.dialogue.gru.features import DOT_FEATURES, FRAME_FEATURES, PAIR_FEATURES, dot_features
from agents.dialogue.gru.settings import Settings
from agents.grounding import EntitySetEncoder, TimeEncoder, mlp
from envs.layout import FRAMES, PICKABLE, View


class DotEncoder(nn.Module):
    """A GRU over each dot's frames, then one round of relations between the dots."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.motion = TimeEncoder(FRAME_FEATURES, 16)
        self.relations = EntitySetEncoder(DOT_FEATURES + 16, PAIR_FEATURES, settings.dot, settings.pair)

    def forward(self, view: View) -> tuple[Tensor, Tensor]:
        dots, pairs, frames = dot_features(view)
        return self.relations(torch.cat([dots, self.motion(frames)], -1), pairs)


class FrameByFrameEncoder(nn.Module):
    """The paper's appendix C: relations and meta features in every frame, summed, then a GRU over the frames."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.ablation, self.pair_width = settings.ablation, settings.pair
        self.spatial = EntitySetEncoder(4, 5, settings.dot, settings.pair)
        self.meta = mlp(3, settings.dot, settings.dot)
        self.temporal = TimeEncoder(settings.dot, settings.dot)

    def forward(self, view: View) -> tuple[Tensor, Tensor]:
        frames = slice(FRAMES - 1 if self.ablation == "motion" else 0, FRAMES)
        position, seen = view.position[:, :PICKABLE, frames].transpose(1, 2), view.visible[:, :PICKABLE, frames].mT

        def each_frame(values: Tensor) -> Tensor:
            return values[:, None, :PICKABLE, None].float().expand(-1, position.shape[1], -1, -1)

        attributes = torch.cat(
            [
                position * (self.ablation != "location"),
                each_frame(view.size) * (self.ablation != "size"),
                each_frame(view.shade) * (self.ablation != "colour"),
            ],
            -1,
        )
        difference = attributes[:, :, None] - attributes[:, :, :, None]
        pairs = torch.cat([difference, difference[..., :2].norm(dim=-1, keepdim=True)], -1)
        spatial, pairs = self.spatial(attributes, pairs, seen.bool())
        meta = torch.cat([seen[..., None].float(), each_frame(view.was_selectable), each_frame(view.was_selected)], -1)
        return self.temporal((spatial * seen[..., None] + self.meta(meta)).transpose(1, 2)), pairs[:, -1]
