"""A picture of a game that can only print itself."""

from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

WIDTH = 600  # In pixels.


def draw_text(text: str, board: str | None) -> Any:
    """Each character has a cell, so that boards line up. Rows that do not fit are left out.

    A film's pictures must all have one size, which is that of the `board`, or else of a page.
    """
    lines = board.splitlines() if board else ["." * 58] * 24
    columns, count = max(map(len, lines)) + 2, len(lines) + 1
    width = min(max(WIDTH // columns, 8), 30)
    height = width * 8 // 5
    image = Image.new("RGB", ((columns + 2) * width, (count + 1) * height), "white")
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(height * 4 // 5)
    rows = [
        line[first : first + columns]
        for line in text.splitlines()
        for first in range(0, len(line) or 1, columns)
    ]
    for y, row in enumerate(rows[:count], 1):
        for x, character in enumerate(row, 1):
            draw.text(((x + 0.5) * width, y * height), character, "black", font, anchor="mm")
    return np.asarray(image)
