"""Which part each pixel of an object is, at the photo's own size."""

from collections.abc import Iterable

import numpy as np
from PIL import Image

from tf_stamps.errors import StampError
from tf_stamps.geometry import Box, Frame
from tf_stamps.sheets import PART_COLOURS


class PartMap:
    def __init__(self, logits: np.ndarray, frame: Frame, box: Box, inside: np.ndarray) -> None:
        """`logits` fill the frame. `inside` marks the object's pixels in the box."""
        self.box = box
        self.labels = np.zeros(inside.shape, np.uint8)  # from 1, and 0 off the object
        best = np.where(inside, np.float32(-np.inf), np.float32(np.inf))
        for index in range(logits.shape[-1]):
            scores = np.asarray(frame.project(Image.fromarray(logits[..., index]), box, box.size))
            self.labels[scores > best] = index + 1
            np.maximum(best, scores, out=best)

    def region(self, part: int) -> Image.Image:
        """An "L" image of the box. A soft border would leave a seam between two repainted parts,
        or else change pixels of a neighbour."""
        return Image.fromarray(self.labels == part).convert("L")

    def drop(self, parts: Iterable[int]) -> None:
        self.labels[np.isin(self.labels, list(parts))] = 0

    def indexed(self, photo_size: tuple[int, int]) -> Image.Image:
        image = Image.new("L", photo_size)
        image.paste(Image.fromarray(self.labels), self.box)
        image.putpalette([0, 0, 0, *np.ravel(PART_COLOURS)])
        return image


def check_parts(parts: Iterable[object], count: int) -> None:
    for part in parts:
        if not (isinstance(part, int | np.integer) and 1 <= part <= count):
            raise StampError(f"There is no part {part!r}. This model has parts 1 to {count}.")
