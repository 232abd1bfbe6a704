"""A picture of a game that can only print itself."""

import textwrap
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

COLUMNS, ROWS = 60, 26  # A film's pictures must all have one size.
WIDTH, HEIGHT = 10, 16


def draw_text(text: str) -> Any:
    """Each character has a cell, so that boards line up. Rows that do not fit are left out."""
    image = Image.new("RGB", ((COLUMNS + 2) * WIDTH, (ROWS + 1) * HEIGHT), "white")
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(HEIGHT - 3)
    rows = [row for line in text.splitlines() for row in textwrap.wrap(line, COLUMNS) or [""]]
    for y, row in enumerate(rows[:ROWS], 1):
        for x, character in enumerate(row, 1):
            draw.text(((x + 0.5) * WIDTH, y * HEIGHT), character, "black", font, anchor="mm")
    return np.asarray(image)
