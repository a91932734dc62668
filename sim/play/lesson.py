"""The first screen, which teaches the game."""

from pygame import FRect

from sim.drawing.canvas import Canvas
from sim.drawing.theme import INK, LINE, MUTED, PLAYERS, WHITE, WON, tint
from sim.play import layout
from sim.play.sitting import Sitting

_KEYS = [
    ("Click, Tab", "choose a dot"),
    ("Enter", "send, and pick the chosen dot"),
    ("Ctrl+Enter", "pass"),
    ("Ctrl+R", "replay the motion"),
    ("Ctrl+P", "pause or play"),
    ("Ctrl+T", "show trails"),
    ("↑ ↓", "earlier or later turn"),
    ("Shift+↑ ↓", "scrub"),
    ("PgUp, PgDn", "scroll the chat"),
]
_SKETCH = (262, 236)
# Across and down from the sketch's centre, radius and grey. The first is the one agreed on.
_DOTS = [
    (8, -38, 11, 60),
    (-34, 8, 7, 190),
    (38, 26, 9, 140),
    (-8, 66, 8, 100),
    (-128, -52, 9, 170),
    (-148, 30, 7, 80),
    (-88, 84, 10, 200),
    (112, -74, 7, 110),
    (150, 4, 10, 185),
    (104, 72, 8, 70),
]


def draw_lesson(canvas: Canvas, sitting: Sitting) -> None:
    canvas.card(layout.LESSON)
    _draw_sketch(canvas)
    canvas.text("Pick the same dot as your partner", (510, 104), 24, bold=True)
    y = 152
    for number, paragraph in enumerate(_paragraphs(sitting), 1):
        canvas.disc(PLAYERS[0], (522, y), 12)
        canvas.text(str(number), (522, y), 13, WHITE, bold=True, align=0.5)
        for line in canvas.wrap(paragraph, 460, 16):
            canvas.text(line, (546, y), 16)
            y += 23
        y += 18
    canvas.box(FRect(60, 440, 940, 1), LINE)
    for index, (keys, meaning) in enumerate(_KEYS):
        x, y = (160, 510, 800)[index // 3], 470 + 30 * (index % 3)
        canvas.text(keys, (x, y), 13, INK, bold=True, align=1)
        canvas.text(meaning, (x + 12, y), 13, MUTED)
    canvas.button(layout.START, "Go on (Enter)" if sitting.started else "Start (Enter)", strong=True, size=16)


def _paragraphs(sitting: Sitting) -> list[str]:
    still, turns = sitting.motion.is_still, int(sitting.games.turns[0])
    return [
        "You each see a part of one world of dots. Some of your dots are in your partner's view too.",
        "Take turns to write. Describe a dot by its shade, size, "
        f"{'place and neighbours' if still else 'motion and neighbours'}: in English words, not numbers or clock "
        "directions.",
        "Click the dot you agree on and press Enter. You may change your pick until you have both picked.",
        "The same dot wins."
        if still
        else f"The same dot wins the turn; then the views shift and the dots move again. Win all {turns}: "
        "one miss ends the game.",
    ]


def _draw_sketch(canvas: Canvas) -> None:
    x, y = _SKETCH
    for player, (name, side) in enumerate([("You", -1), ("Your partner", 1)]):
        canvas.disc(tint(PLAYERS[player], 0.9), (x + side * 58, y), 132, 2)
        canvas.text(name, (x + side * 84, y + 152), 14, PLAYERS[player], bold=True, align=0.5)
    for across, down, radius, grey in _DOTS:
        canvas.disc((grey, grey, grey), (x + across, y + down), radius)
    canvas.disc(WON, (x + _DOTS[0][0], y + _DOTS[0][1]), _DOTS[0][2] + 5, 2.5)
