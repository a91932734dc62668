"""The strip under the picture: play and pause, replay, a bar with a part for each turn, and trails."""

import pygame
from pygame import FRect
from pygame.event import Event

from sim.drawing.canvas import Canvas
from sim.drawing.playhead import Playhead
from sim.drawing.theme import INK, LINE, MUTED, PLAYERS, WHITE, tint
from sim.drawing.window import is_click

_GAP, _BUTTON, _TRAILS = 6, 36, 62
_NUDGE_SECONDS = 0.1


class Transport:
    def __init__(self, area: FRect) -> None:
        self.trails = False
        self._dragging = False
        self.place(area)

    def place(self, area: FRect) -> None:
        self.play_button = FRect(area.left, area.top, _BUTTON, area.height)
        self.replay_button = self.play_button.move(_BUTTON + _GAP, 0)
        self.trails_button = FRect(area.right - _TRAILS, area.top, _TRAILS, area.height)
        left = self.replay_button.right + 2 * _GAP
        self.bar = FRect(left, area.top, self.trails_button.left - 2 * _GAP - left, area.height)

    def handle_mouse(self, event: Event, playhead: Playhead) -> None:
        if event.type == pygame.MOUSEBUTTONUP:
            self._dragging = False
        elif is_click(event):
            self._dragging = self.bar.inflate(2 * _GAP, 0).collidepoint(event.pos)
            if self.play_button.collidepoint(event.pos):
                playhead.toggle()
            elif self.replay_button.collidepoint(event.pos):
                playhead.play(playhead.turn)
            elif self.trails_button.collidepoint(event.pos):
                self.trails = not self.trails
        if self._dragging and hasattr(event, "pos"):
            parts = self._parts(playhead)
            # The gap after a part belongs to it, so that a turn's last still is easy to hit.
            turn = max(0, sum(event.pos[0] >= part.left for part in parts) - 1)
            playhead.seek(turn, (event.pos[0] - parts[turn].left) / parts[turn].width * playhead.lengths[turn])

    def handle_key(self, event: Event, playhead: Playhead, letters: bool) -> None:
        """`letters` says whether P, R and T are commands, and not text."""
        if event.key in (pygame.K_UP, pygame.K_DOWN):
            way = 1 if event.key == pygame.K_DOWN else -1
            if event.mod & pygame.KMOD_SHIFT:
                playhead.seek(playhead.turn, playhead.seconds + way * _NUDGE_SECONDS)
            else:
                playhead.seek(playhead.turn + way)
        elif letters and event.key == pygame.K_p:
            playhead.toggle()
        elif letters and event.key == pygame.K_r:
            playhead.play(playhead.turn)
        elif letters and event.key == pygame.K_t:
            self.trails = not self.trails

    def _parts(self, playhead: Playhead) -> list[FRect]:
        pitch = self.bar.width / len(playhead.lengths)
        first = FRect(self.bar.left, self.bar.top + 9, pitch - min(_GAP, pitch / 4), 6)
        return [first.move(turn * pitch, 0) for turn in range(len(playhead.lengths))]

    def draw(self, canvas: Canvas, playhead: Playhead) -> None:
        canvas.button(self.play_button, "" if playhead.playing else "▶")
        for offset in (-6, 2) if playhead.playing else ():
            canvas.box(FRect(self.play_button.centerx + offset, self.play_button.centery - 6, 4, 12), INK)
        canvas.button(self.replay_button, "↻", size=20)
        canvas.button(self.trails_button, "Trails", strong=self.trails, size=13)
        parts = self._parts(playhead)
        for turn, part in enumerate(parts):
            colour = PLAYERS[0] if turn < playhead.turn else tint(PLAYERS[0], 0.3)
            canvas.box(part, colour if turn <= playhead.reached else LINE, 3)
            if part.width > 14:
                label = INK if turn == playhead.turn else tint(MUTED, 1 if turn <= playhead.reached else 0.5)
                canvas.text(str(turn + 1), (part.centerx, part.bottom + 13), 11, label, align=0.5)
        passed = parts[playhead.turn].copy()
        passed.width *= playhead.seconds / playhead.lengths[playhead.turn]
        canvas.box(passed, PLAYERS[0], 3)
        canvas.disc(WHITE, passed.midright, 8)
        canvas.disc(PLAYERS[0], passed.midright, 6)
