"""COCO's three kinds of segmentation, checked and then drawn by pycocotools."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from pycocotools import mask as coco_mask

from tf_stamps.data.alignment import aligned, canvas_size
from tf_stamps.data.annotations import OnlyABox, PhotoLayout, Unusable
from tf_stamps.photos import MAX_PIXELS

_POLYGON_OVERHANG = 0.1  # of the photo; more means that it was drawn on something else


class _Rle(msgspec.Struct):
    size: tuple[int, int]
    counts: str | list[int]


_SEGMENTATION = msgspec.json.Decoder(_Rle | list[list[float] | float] | None, strict=False)


@dataclass(frozen=True, slots=True)
class CocoOutline:
    segmentation: bytes  # JSON, left unparsed until it is needed
    size: tuple[int, int] | None  # of the photo, as the JSON has it
    bbox: bytes = b"null"

    @property
    def is_polygon(self) -> bool:
        return not self.segmentation.startswith(b"{")

    def stamp(self) -> object:
        return self

    def draw(self, photo: PhotoLayout) -> np.ndarray:
        try:
            segmentation = _SEGMENTATION.decode(self.segmentation)
        except msgspec.ValidationError as error:
            raise Unusable("malformed segmentation") from error
        if isinstance(segmentation, _Rle):
            return aligned(_draw_runs(segmentation), photo)
        if not segmentation:
            raise OnlyABox(self._draw_box(photo))
        # Some tools write one polygon without the list around it.
        rings: list[Any] = [r for r in segmentation if isinstance(r, list)] or [segmentation]
        return self._draw_rings(rings, photo)

    def _draw_rings(self, rings: Sequence[Sequence[float]], photo: PhotoLayout) -> np.ndarray:
        annotated = self.size or photo.size
        return aligned(draw_polygons(rings, annotated, canvas_size(annotated, photo)), photo)

    def _draw_box(self, photo: PhotoLayout) -> np.ndarray | None:
        try:
            edges = msgspec.json.decode(self.bbox, type=tuple[float, float, float, float])
            return self._draw_rings([rectangle(*edges)], photo)
        except (msgspec.ValidationError, Unusable):
            return None


def rectangle(left: float, top: float, width: float, height: float) -> list[float]:
    return [left, top, left + width, top, left + width, top + height, left, top + height]


def draw_polygons(
    rings: Sequence[Sequence[float]], drawn_on: tuple[int, int], size: tuple[int, int]
) -> np.ndarray:
    if any(len(ring) % 2 for ring in rings):
        raise Unusable("malformed segmentation")
    shares = [np.reshape(ring, (-1, 2)) / drawn_on for ring in rings if len(ring) >= 6]
    if not shares:
        raise Unusable("a polygon of fewer than three points")
    if not all((abs(ring - 0.5) <= 0.5 + _POLYGON_OVERHANG).all() for ring in shares):
        raise Unusable("a polygon that lies outside its photo")
    scaled = [(ring * size).round(6).ravel().tolist() for ring in shares]
    return _decode(coco_mask.merge(coco_mask.frPyObjects(scaled, size[1], size[0])))


def _draw_runs(rle: _Rle) -> np.ndarray:
    runs = _unpack_runs(rle.counts) if isinstance(rle.counts, str) else rle.counts
    height, width = rle.size
    # pycocotools leaves the pixels after the last run uninitialised.
    if not runs or min(*runs, height - 1, width - 1) < 0 or sum(runs) != height * width:
        raise Unusable("RLE whose runs do not fit its size")
    if height * width > MAX_PIXELS:
        raise Unusable("RLE above the pixel limit")
    return _decode(coco_mask.frPyObjects({"size": rle.size, "counts": runs}, height, width))


def _decode(rle: object) -> np.ndarray:
    return coco_mask.decode(rle).view(bool)


def _unpack_runs(text: str) -> list[int]:
    """Signed numbers in 5-bit groups; from the fourth, each adds to the one two before it."""
    runs: list[int] = []
    value = bits = 0
    for character in text:
        group = ord(character) - 48
        value |= (group & 0x1F) << bits
        bits += 5
        if bits > 40:
            return []
        if not group & 0x20:
            value -= (1 << bits) if group & 0x10 else 0
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = bits = 0
    return runs
