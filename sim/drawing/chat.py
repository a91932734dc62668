"""The chat pane, which wraps and scrolls."""

from collections.abc import Iterable

import pygame
from pygame import FRect
from pygame.event import Event

from sim.drawing.canvas import SMALL, Canvas
from sim.drawing.story import Entry
from sim.drawing.theme import INK, LINE, LOST, MUTED, PLAYERS, WHITE, WON, tint

_MARGIN, _PADDING, _LINE, _NOTE = 14, 11, 20, 21
_WHEEL = 40


class ChatPane:
    """Stays at the latest line unless scrolled. The player `on_left` has its messages on the left."""

    def __init__(self, area: FRect, on_left: int = 0) -> None:
        self.area, self.on_left = area, on_left
        self.entries: list[Entry] = []
        self.scrolled = 0.0  # back from the latest line

    def show(self, entries: Iterable[Entry]) -> None:
        entries = list(entries)
        if entries != self.entries:
            self.entries, self.scrolled = entries, 0.0

    def handle(self, event: Event) -> None:
        if event.type == pygame.MOUSEWHEEL:
            self.scrolled += event.y * _WHEEL
        elif event.type == pygame.KEYDOWN and event.key in (pygame.K_PAGEUP, pygame.K_PAGEDOWN):
            self.scrolled += (0.8 if event.key == pygame.K_PAGEUP else -0.8) * self.area.height

    def draw(self, canvas: Canvas) -> None:
        canvas.card(self.area)
        inner = self.area.inflate(-2 * _MARGIN, -16)
        wrapped = [
            canvas.wrap(entry.text, 0.78 * inner.width) if entry.kind in ("said", "unheard") else ()
            for entry in self.entries
        ]
        heights = [len(lines) * _LINE + 15 if lines else _NOTE for lines in wrapped]
        hidden = max(0.0, sum(heights) - inner.height)
        self.scrolled = min(max(self.scrolled, 0.0), hidden)
        top = inner.top - hidden + self.scrolled
        with canvas.clipped(self.area.inflate(-4, -8)):
            for entry, lines, height in zip(self.entries, wrapped, heights, strict=True):
                row = FRect(inner.left, top, inner.width, height)
                if row.colliderect(self.area):
                    self._draw_entry(canvas, entry, lines, row)
                top += height
        if hidden:
            length = max(20.0, inner.height**2 / sum(heights))
            down = (inner.height - length) * (1 - self.scrolled / hidden)
            canvas.box(FRect(self.area.right - 9, inner.top + down, 4, length), tint(MUTED, 0.45), 2)

    def _draw_entry(self, canvas: Canvas, entry: Entry, lines: tuple[str, ...], row: FRect) -> None:
        if lines:
            self._bubble(canvas, entry, lines, row)
        else:
            self._note(canvas, entry, row)

    def _bubble(self, canvas: Canvas, entry: Entry, lines: tuple[str, ...], row: FRect) -> None:
        width, left = max(map(canvas.width, lines)) + 2 * _PADDING, entry.player == self.on_left
        bubble = FRect(row.left if left else row.right - width, row.top + 2, width, row.height - 5)
        heard = entry.kind == "said"
        canvas.box(bubble, tint(PLAYERS[entry.player], 0.14) if heard else WHITE, 10, None if heard else LINE)
        for number, line in enumerate(lines):
            at = (bubble.left + _PADDING, bubble.top + 5.5 + (number + 0.5) * _LINE)
            canvas.text(line, at, colour=INK if heard else MUTED)
        if not heard:
            beside = (bubble.right + 6 if left else bubble.left - 6, bubble.centery)
            canvas.text("not delivered", beside, 11, MUTED, align=0 if left else 1)

    def _note(self, canvas: Canvas, entry: Entry, row: FRect) -> None:
        if entry.kind == "note":
            side = float(entry.player != self.on_left)
            at = (row.left + 4 + side * (row.width - 8), row.centery)
            canvas.text(entry.text, at, SMALL, PLAYERS[entry.player], align=side)
        elif entry.kind == "turn":
            rule = (row.width - canvas.text(entry.text, row.center, SMALL, MUTED, align=0.5)) / 2 - 10
            for left in (row.left, row.right - rule):
                canvas.box(FRect(left, row.centery, rule, 1), LINE)
        else:
            mark, colour = ("✓", WON) if entry.kind == "won" else ("✗", LOST)
            canvas.text(f"{mark} {entry.text}", row.center, 13, colour, bold=True, align=0.5)
