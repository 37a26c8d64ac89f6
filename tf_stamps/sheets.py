"""Contact sheets."""

import math
from collections.abc import Sequence

from PIL import Image, ImageColor

# Paul Tol's colours, which colour-blind people can tell apart: his bright set first.
_HEX = "ee6677 4477aa ccbb44 228833 66ccee aa3377 ee7733 332288 44aa99 999933 882255 bbbbbb"
PART_COLOURS = [ImageColor.getrgb(f"#{colour}") for colour in _HEX.split()]


def contact_sheet(
    pictures: Sequence[Image.Image], columns: int | None = None, gap: int = 2
) -> Image.Image:
    """Pictures in rows, each centred in a cell of the largest one's size."""
    columns = columns or math.ceil(math.sqrt(len(pictures)))
    rows = math.ceil(len(pictures) / columns)
    width = max(picture.width for picture in pictures) + gap
    height = max(picture.height for picture in pictures) + gap
    sheet = Image.new("RGB", (columns * width - gap, rows * height - gap), "white")
    for index, picture in enumerate(pictures):
        row, column = divmod(index, columns)
        left = column * width + (width - gap - picture.width) // 2
        top = row * height + (height - gap - picture.height) // 2
        sheet.paste(picture, (left, top), picture if picture.mode == "RGBA" else None)
    return sheet
