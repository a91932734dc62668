"""The box in which a draft is typed: its keys and its picture."""

import pygame
from pygame import FRect
from pygame.event import Event

from sim.drawing.canvas import Canvas
from sim.drawing.theme import INK, MUTED, PLAYERS, WHITE, tint
from sim.drawing.window import is_click, with_command
from sim.play.draft import Draft

_WAYS = {pygame.K_LEFT: -1, pygame.K_RIGHT: 1, pygame.K_BACKSPACE: -1, pygame.K_DELETE: 1}


class TextBox:
    def __init__(self, area: FRect) -> None:
        self.area, self.draft = area, Draft()
        self._inner = area.inflate(-24, -12)
        self._scrolled = 0.0
        self._canvas: Canvas | None = None  # the last one drawn on knows how wide the letters are

    def handle(self, event: Event) -> None:
        if event.type == pygame.TEXTINPUT:
            self.draft.composing = ""
            self.draft.insert(event.text)
        elif event.type == pygame.TEXTEDITING:
            self.draft.composing = event.text
        elif event.type == pygame.WINDOWFOCUSLOST:
            self.draft.composing = ""
        elif event.type == pygame.KEYDOWN:
            self._press(event)
        elif is_click(event) and self.area.collidepoint(event.pos) and (canvas := self._canvas):
            text, x = self.draft.text, event.pos[0] - self._inner.left + self._scrolled
            self.draft.go(min(range(len(text) + 1), key=lambda place: abs(canvas.width(text[:place]) - x)))

    def _press(self, event: Event) -> None:
        draft, key = self.draft, event.key
        command, shift = with_command(event), bool(event.mod & pygame.KMOD_SHIFT)
        by_word = bool(event.mod & (pygame.KMOD_CTRL | pygame.KMOD_ALT))
        if key in (pygame.K_LEFT, pygame.K_RIGHT):
            draft.step(_WAYS[key], by_word, shift)
        elif key in (pygame.K_BACKSPACE, pygame.K_DELETE):
            draft.erase(_WAYS[key], by_word)
        elif key in (pygame.K_HOME, pygame.K_END):
            draft.go(0 if key == pygame.K_HOME else len(draft.text), shift)
        elif (command and key == pygame.K_v) or (shift and key == pygame.K_INSERT):
            draft.insert(" ".join(_clipboard().splitlines()))
        elif command and key == pygame.K_a:
            draft.select_all()
        elif command and key in (pygame.K_c, pygame.K_x) and (selected := draft.text[draft.selection]):
            pygame.scrap.put_text(selected.replace("\0", ""))  # a clipboard cannot hold NUL
            if key == pygame.K_x:
                draft.insert("")

    def draw(self, canvas: Canvas, prompt: str) -> None:
        self._canvas, draft, inner = canvas, self.draft, self._inner
        canvas.box(self.area, WHITE, 8, PLAYERS[0])
        before = draft.text[: draft.cursor] + draft.composing
        whole, caret = before + draft.text[draft.cursor :], canvas.width(before)
        most = max(0.0, canvas.width(whole) - inner.width)
        self._scrolled = min(max(self._scrolled, caret - inner.width), caret, most)

        def span(start: float, stop: float, top: float, height: float) -> FRect:
            return FRect(inner.left - self._scrolled + start, inner.centery + top, stop - start, height)

        with canvas.clipped(inner.inflate(6, 0)):
            if draft.composing:
                canvas.box(span(canvas.width(draft.text[: draft.cursor]), caret, 10, 1.5), INK)
            else:
                start, stop = (canvas.width(draft.text[:end]) for end in (draft.selection.start, draft.selection.stop))
                canvas.box(span(start, stop, -10, 20), tint(PLAYERS[0], 0.25))
            if whole:
                canvas.text(whole, (inner.left - self._scrolled, inner.centery))
            else:
                canvas.text(prompt, (inner.left + 4, inner.centery), colour=tint(MUTED, 0.75))
            canvas.box(cursor := span(caret, caret + 1.5, -10, 20), PLAYERS[0])
        canvas.caret = canvas.pixels(cursor)


def _clipboard() -> str:
    try:
        return pygame.scrap.get_text()
    except (pygame.error, UnicodeDecodeError):  # it holds something other than text
        return ""
