"""What each key and click means in the play window."""

import pygame
from pygame.event import Event

from sim.drawing.window import is_click, with_command
from sim.play import layout
from sim.play.state import PlayState

_ENTER = (pygame.K_RETURN, pygame.K_KP_ENTER)


def handle(state: PlayState, event: Event) -> None:
    key = event.key if event.type == pygame.KEYDOWN else None
    if key is not None and state.box.draft.composing and not state.sitting.over:
        return  # the key is the input method's: its Enter ends a word, not the move
    asks_help = key == pygame.K_F1 or _clicks(event, layout.HELP)
    if state.teaching:
        if asks_help or key in (*_ENTER, pygame.K_ESCAPE) or _clicks(event, layout.START):
            state.close_lesson()
        return
    state.teaching = asks_help
    state.chat.handle(event)
    if not state.sitting.motion.is_still:
        state.transport.handle_mouse(event, state.playhead)
        if key is not None:
            state.transport.handle_key(event, state.playhead, letters=with_command(event))
    if not state.sitting.over:
        _play(state, event, key)
    # Not Enter: the one meant for a message would sweep away the game's end.
    elif _clicks(event, layout.AGAIN) or (key == pygame.K_n and with_command(event)):
        state.start()


def _play(state: PlayState, event: Event, key: int | None) -> None:
    state.box.handle(event)
    if key in _ENTER:
        # A stray Enter must not spend a move, so passing takes Ctrl too.
        if state.box.draft.message or state.chosen is not None or with_command(event):
            state.send()
    elif key == pygame.K_TAB and not event.mod & pygame.KMOD_ALT:
        state.choose_next(-1 if event.mod & pygame.KMOD_SHIFT else 1)
    elif key == pygame.K_ESCAPE:
        state.choose(None)
    elif _clicks(event, layout.SEND):
        state.send()
    elif _clicks(event, layout.VIEW) and not state.playhead.at_latest:
        state.playhead.seek(state.playhead.reached)
    elif _clicks(event, layout.VIEW):
        state.choose(state.picture().dot_at(event.pos))


def _clicks(event: Event, area: pygame.FRect) -> bool:
    return is_click(event) and area.collidepoint(event.pos)
