"""The mapping between a photo's pixels and the frames that the networks work in."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image

from tf_stamps.config.stamps import Framing
from tf_stamps.photos import flattened

# Shapes are tanh(signed distance / this many pixels) in the box's frame.
SHAPE_SOFTNESS = 3.0


class Box(NamedTuple):
    """Whole pixels; right and bottom are exclusive."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(cls, mask: np.ndarray) -> "Box":
        rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
        return cls(int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1)

    @property
    def size(self) -> tuple[int, int]:
        return self.right - self.left, self.bottom - self.top

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def moved(self, right: int, down: int) -> "Box":
        return Box(self.left + right, self.top + down, self.right + right, self.bottom + down)

    def grown(self, by: int) -> "Box":
        return Box(self.left - by, self.top - by, self.right + by, self.bottom + by)

    def clipped(self, size: tuple[int, int]) -> "Box":
        """The part on a photo of this size, which has no positive area if there is none."""
        width, height = size
        return Box(
            max(self.left, 0), max(self.top, 0), min(self.right, width), min(self.bottom, height)
        )


class Frame(NamedTuple):
    """A rectangle of the photo, which may overhang it, that a network sees as a square."""

    left: float
    top: float
    width: float
    height: float

    @classmethod
    def centred(cls, box: Box, width: float, height: float) -> "Frame":
        left, top = (box.left + box.right - width) / 2, (box.top + box.bottom - height) / 2
        return cls(left, top, width, height)

    @classmethod
    def of(cls, box: Box) -> "Frame":
        return cls(box.left, box.top, *box.size)

    def locate(self, box: Box) -> tuple[float, float, float, float]:
        """The box's edges as shares of this frame."""
        return (
            (box.left - self.left) / self.width,
            (box.top - self.top) / self.height,
            (box.right - self.left) / self.width,
            (box.bottom - self.top) / self.height,
        )

    def cut_photo(self, photo: Image.Image, size: int, overhang: int | None = None) -> np.ndarray:
        """RGB pixels of the frame. Beyond the photo, its edge continues or a grey level fills."""
        columns = _span_on_photo(self.left, self.width, photo.width, size)
        rows = _span_on_photo(self.top, self.height, photo.height, size)
        part = photo.resize(
            (columns.pixels, rows.pixels),
            Image.Resampling.BICUBIC,
            (columns.start, rows.start, columns.stop, rows.stop),
            reducing_gap=3,
        )
        padding = (rows.padding, columns.padding, (0, 0))
        pixels = np.asarray(flattened(part))
        if overhang is None:
            return np.pad(pixels, padding, mode="edge")
        return np.pad(pixels, padding, constant_values=overhang)

    def cut_mask(self, mask: Image.Image, at: Box, size: int) -> np.ndarray:
        """Coverage, 0 to 255, within the frame of an "L" mask that fills the box `at`."""
        across, down = mask.width / at.size[0], mask.height / at.size[1]
        left, top = (self.left - at.left) * across, (self.top - at.top) * down
        right, bottom = left + self.width * across, top + self.height * down
        x, y = math.floor(left), math.floor(top)
        padded = mask.crop((x, y, math.ceil(right), math.ceil(bottom)))
        region = (left - x, top - y, right - x, bottom - y)
        return np.asarray(padded.resize((size, size), Image.Resampling.BILINEAR, region))

    def project(self, picture: Image.Image, box: Box, size: tuple[int, int]) -> Image.Image:
        """The part of a framed picture that covers `box`, brought to `size`."""
        left, top, right, bottom = np.clip(self.locate(box), 0, 1) * (picture.size * 2)
        return picture.resize(size, Image.Resampling.BICUBIC, (left, top, right, bottom))


def photo_frame(framing: Framing, box: Box, photo_size: tuple[int, int], spare: int = 0) -> Frame:
    """What both generators see of the photo. Training adds `spare` frame pixels to each side."""
    if framing.kind == "photo":
        return Frame(0, 0, *photo_size)
    side = max(box.size) * framing.window * (1 + 2 * spare / framing.size)
    return Frame.centred(box, side, side)


def shape_frame(framing: Framing, box: Box, photo_size: tuple[int, int]) -> Frame:
    """Where the mask generator draws."""
    if framing.kind == "photo":
        return Frame(0, 0, *photo_size)
    stretch = framing.shape_size / (framing.shape_size - 2 * framing.shape_margin)
    return Frame.centred(box, box.size[0] * stretch, box.size[1] * stretch)


def same_proportions(first: tuple[int, int], second: tuple[int, int]) -> bool:
    """Equal but for the rounding of a resize."""
    return abs(first[0] * second[1] - first[1] * second[0]) <= max(*first, *second)


class _Span(NamedTuple):
    start: float
    stop: float
    pixels: int
    padding: tuple[int, int]


def _span_on_photo(start: float, length: float, limit: int, size: int) -> _Span:
    """Along one axis, the frame pixels that lie on the photo: always at least one."""
    step = length / size
    first = min(max(math.ceil(-start / step - 1e-6), 0), size - 1)
    last = max(min(math.floor((limit - start) / step + 1e-6), size), first + 1)
    stop = min(max(start + last * step, 1e-3), limit)
    begin = max(min(start + first * step, stop - 1e-3), 0)
    return _Span(begin, stop, last - first, (first, size - last))
