"""Pictures of a view, as the study's players saw it. Needs no display until `show`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pygame

from envs.errors import InputError
from envs.layout import FRAMES, NO_PICK, SHADE_CENTRE, SHADE_SCALE, SIZE_CENTRE, SIZE_SCALE

PICTURE, VIEW_RADIUS, RIM_RADIUS = 430, 200, 205
WHITE, INK, PICK = (255, 255, 255), (40, 40, 40), (0, 150, 90)
_CHAT_LINES, _LINE_HEIGHT = 5, 22


def draw_view(observation: dict[str, Any], frame: int = FRAMES - 1) -> pygame.Surface:
    """One frame of an observation, with a ring round the player's pick."""
    scale = 2  # drawn large and shrunk, for smooth edges
    picture = pygame.Surface((PICTURE * scale, PICTURE * scale))
    picture.fill(WHITE)
    centre = np.full(2, PICTURE / 2)
    for dash in np.linspace(0, 2 * math.pi, 108, endpoint=False):
        ends = [(centre + RIM_RADIUS * np.array([math.cos(a), math.sin(a)])) * scale for a in (dash, dash + 0.03)]
        pygame.draw.line(picture, INK, ends[0].tolist(), ends[1].tolist(), scale)
    for slot in np.flatnonzero(observation["visible"][:, frame]):
        place = ((centre + VIEW_RADIUS * observation["position"][slot, frame]) * scale).tolist()
        radius = round(observation["size"][slot] * SIZE_SCALE + SIZE_CENTRE)
        grey = round(observation["shade"][slot] * SHADE_SCALE + SHADE_CENTRE)
        pygame.draw.circle(picture, (grey, grey, grey), place, radius * scale)
        if slot == observation["my_pick"] != NO_PICK:
            pygame.draw.circle(picture, PICK, place, (radius + 6) * scale, 3 * scale)
    return pygame.transform.smoothscale(picture, (PICTURE, PICTURE))


def draw_table(observations: Sequence[dict[str, Any]], score: int, chat: Sequence[tuple[int, str]]) -> pygame.Surface:
    """Both views side by side, over the score and the latest messages."""
    pygame.font.init()
    font = pygame.font.Font(None, _LINE_HEIGHT)
    picture = pygame.Surface((2 * PICTURE, PICTURE + (_CHAT_LINES + 2) * _LINE_HEIGHT))
    picture.fill(WHITE)
    for player, observation in enumerate(observations):
        picture.blit(draw_view(observation), (player * PICTURE, 0))
        picture.blit(font.render(f"player_{player}", True, INK), (player * PICTURE + 10, 10))
    lines = [f"Turn {observations[0]['turn'] + 1}, score {score}"]
    lines += [f"player_{player}: {message[:140]}" for player, message in chat[-_CHAT_LINES:]]
    for index, line in enumerate(lines):
        printable = "".join(character if character.isprintable() else " " for character in line)
        picture.blit(font.render(printable, True, INK), (10, PICTURE + 10 + index * _LINE_HEIGHT))
    return picture


def to_array(picture: pygame.Surface) -> np.ndarray:
    """Height, width and RGB."""
    return np.ascontiguousarray(pygame.surfarray.array3d(picture).swapaxes(0, 1))


def show(picture: pygame.Surface) -> None:
    try:
        pygame.display.init()
        window = pygame.display.get_surface() or pygame.display.set_mode(picture.get_size())
    except pygame.error as error:
        raise InputError(f"cannot open a window ({error}); render_mode='rgb_array' needs none") from None
    pygame.display.set_caption("Commonground")
    pygame.event.pump()
    window.blit(picture, (0, 0))
    pygame.display.flip()


def close_window() -> None:
    pygame.display.quit()
