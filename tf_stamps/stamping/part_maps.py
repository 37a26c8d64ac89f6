"""Which part each pixel of an object is, at the photo's own size."""

from collections.abc import Iterable

import numpy as np
from PIL import Image

from tf_stamps.errors import StampError
from tf_stamps.geometry import Box, Frame
from tf_stamps.sheets import PART_COLOURS

_FEATHER = 6.0  # the lead over the next part, in logits, at which a part is fully itself


class PartMap:
    def __init__(self, logits: np.ndarray, frame: Frame, box: Box, inside: np.ndarray) -> None:
        """`logits` fill the frame. `inside` marks the object's pixels in the box."""
        self.box, self._logits, self._frame = box, logits, frame
        self.labels = np.zeros(inside.shape, np.uint8)  # from 1, and 0 off the object
        best = np.where(inside, np.float32(-np.inf), np.float32(np.inf))
        for index in range(logits.shape[-1]):
            scores = self._in_box(logits[..., index])
            self.labels[scores > best] = index + 1
            np.maximum(best, scores, out=best)

    def weight(self, part: int) -> Image.Image:
        """An "L" image of the box that fades out inside the part's border, and is 0 beyond."""
        lead = self._logits[..., part - 1] - np.delete(self._logits, part - 1, -1).max(axis=-1)
        weight = self._in_box(lead * (255 / _FEATHER)).clip(0, 255).astype(np.uint8)
        return Image.fromarray(weight * (self.labels == part))

    def drop(self, parts: Iterable[int]) -> None:
        self.labels[np.isin(self.labels, list(parts))] = 0

    def indexed(self, photo_size: tuple[int, int]) -> Image.Image:
        image = Image.new("L", photo_size)
        image.paste(Image.fromarray(self.labels), self.box)
        image.putpalette([0, 0, 0, *np.ravel(PART_COLOURS)])
        return image

    def _in_box(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(self._frame.project(Image.fromarray(values), self.box, self.box.size))


def check_parts(parts: Iterable[object], count: int) -> None:
    for part in parts:
        if not (isinstance(part, int | np.integer) and 1 <= part <= count):
            raise StampError(f"There is no part {part!r}. This model has parts 1 to {count}.")
