"""The windows' colours."""

from envs.draw import INK, PICK, WHITE, Colour

__all__ = ["INK", "WHITE", "Colour"]

PAGE, LINE, MUTED = (243, 244, 247), (218, 221, 228), (102, 110, 124)
WON, LOST = PICK, (200, 45, 55)
PLAYERS = ((30, 100, 210), (204, 102, 0))  # blue and orange, which colour-blind eyes tell apart


def tint(colour: Colour, strength: float) -> Colour:
    """`colour` thinned with white."""
    red, green, blue = (round(255 - (255 - part) * strength) for part in colour)
    return red, green, blue
