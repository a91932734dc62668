"""The play window: its state, its controls and its three pictures, put together."""

from pathlib import Path

from pygame.event import Event

from sim.drawing.board import HEADER, draw_score
from sim.drawing.canvas import SMALL, Canvas
from sim.drawing.theme import LOST, MUTED
from sim.play import controls, layout
from sim.play.ending import draw_ending
from sim.play.game_picture import draw_game
from sim.play.lesson import draw_lesson
from sim.play.sitting import Sitting
from sim.play.state import PlayState


class PlayScreen:
    def __init__(self, sitting: Sitting, trails: bool = False) -> None:
        self.state = PlayState(sitting, trails)

    def handle(self, event: Event) -> None:
        controls.handle(self.state, event)

    def advance(self, seconds: float) -> bool:
        return self.state.advance(seconds)

    def draw(self, canvas: Canvas) -> None:
        state, sitting = self.state, self.state.sitting
        right = HEADER.left + canvas.text("Commonground", HEADER.midleft, 19, bold=True)
        canvas.text(f"you and {sitting.partner_name}", (right + 14, HEADER.centery + 1), 14, MUTED, room=420)
        if sitting.started:
            draw_score(canvas, sitting.chapters, len(state.playhead.lengths))
        if state.teaching:
            draw_lesson(canvas, sitting)
        else:
            (draw_ending if sitting.over else draw_game)(canvas, state)
            canvas.button(layout.HELP, "Help (F1)", size=SMALL)
        record = sitting.record
        home = Path.home()
        file = "~" / record.path.relative_to(home) if record.path.is_relative_to(home) else record.path
        if record.failure:
            note, colour = f"Not saved yet; it is tried again on leaving. {record.failure}", LOST
        else:
            note, colour = f"{'Saved to' if sitting.over else 'Games are saved to'} {file}", MUTED
        canvas.text(note, layout.FOOTER.midleft, SMALL, colour, room=layout.HELP.left - layout.FOOTER.left - 12)
