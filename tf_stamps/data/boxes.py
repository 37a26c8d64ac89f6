"""Data sets reduced to boxes, which is all that PartGAN learns from, and CUB's own layout."""

import dataclasses
from collections import defaultdict
from pathlib import Path

import numpy as np

from tf_stamps.data.annotations import Annotation, OnlyABox, Outline, PhotoLayout, Unusable
from tf_stamps.data.coco_outlines import CocoOutline
from tf_stamps.errors import StampError
from tf_stamps.geometry import Box

_CUB_BOXES = "bounding_boxes.txt"


@dataclasses.dataclass(frozen=True, slots=True)
class CubBox:
    """CUB annotates the pixels as they are stored."""

    image_id: str
    edges: tuple[float, ...]  # left, top, width, height
    is_polygon = False

    @property
    def box(self) -> Box:
        left, top, width, height = self.edges
        return Box(*map(round, (left, top, left + width, top + height)))

    def stamp(self) -> object:
        return self.edges

    def draw(self, photo: PhotoLayout) -> np.ndarray:
        if photo.orientation != 1:
            raise Unusable("EXIF rotation leaves the box's direction unknown")
        return _filled(self.box.clipped(photo.size), photo)


@dataclasses.dataclass(frozen=True, slots=True)
class _BoxAround:
    outline: Outline
    is_polygon = False

    def stamp(self) -> object:
        return self.outline.stamp()

    def draw(self, photo: PhotoLayout) -> np.ndarray:
        try:
            pixels: np.ndarray | None = self.outline.draw(photo)
        except OnlyABox as box:
            pixels = box.pixels
        if pixels is None or not pixels.any():
            raise Unusable("no box")
        return _filled(Box.around(pixels), photo)


def as_box(annotation: Annotation) -> Annotation:
    """COCO's own box where there is one, and otherwise the outline's extent."""
    outline = annotation.outline
    if isinstance(outline, CocoOutline) and outline.bbox.count(b",") == 3:
        outline = dataclasses.replace(outline, segmentation=b"null")
    if isinstance(outline, Unusable):
        return annotation
    return dataclasses.replace(annotation, outline=_BoxAround(outline))


def is_cub(folder: Path) -> bool:
    return (folder / _CUB_BOXES).is_file()


def read_cub(folder: Path) -> list[Annotation]:
    """Neither species nor landmarks are read."""
    names = dict(_rows(folder / "images.txt"))
    split = folder / "train_test_split.txt"
    held_out = {key for key, rest in _rows(split) if rest == "0"} if split.exists() else set()
    return [
        Annotation(
            folder / "images" / names[key].replace("\\", "/") if key in names else None,
            key in held_out,
            CubBox(key, _numbers(folder / _CUB_BOXES, rest, 4)),
        )
        for key, rest in _rows(folder / _CUB_BOXES)
    ]


def read_cub_landmarks(folder: Path) -> dict[str, np.ndarray]:
    """For each image id, a row of x, y and visibility for each kind of landmark."""
    path = folder / "parts" / "part_locs.txt"
    if not path.is_file():
        raise StampError(f"No landmarks at {path}. Pass --data a folder in CUB's layout.")
    found: dict[str, dict[float, tuple[float, ...]]] = defaultdict(dict)
    for key, rest in _rows(path):
        kind, *place = _numbers(path, rest, 4)
        found[key][kind] = tuple(place)
    kinds = sorted({kind for places in found.values() for kind in places})
    return {
        key: np.array([places.get(kind, (0, 0, 0)) for kind in kinds], np.float32)
        for key, places in found.items()
    }


def _rows(path: Path) -> list[tuple[str, str]]:
    """Each line's id, and the rest of it."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise StampError(f"{path} is not text in UTF-8. Save it so.") from error
    rows = (line.split(maxsplit=1) for line in lines if line.strip())
    return [(key, "".join(rest).strip()) for key, *rest in rows]


def _numbers(path: Path, text: str, count: int) -> tuple[float, ...]:
    try:
        values = tuple(map(float, text.split()))
    except ValueError:
        values = ()
    if len(values) != count or not np.isfinite(values).all():
        raise StampError(f"{path} needs an id and {count} numbers on each line, not {text!r}.")
    return values


def _filled(box: Box, photo: PhotoLayout) -> np.ndarray:
    if min(box.size) <= 0:
        raise Unusable("a box that is empty or outside its photo")
    pixels = np.zeros(photo.size[::-1], bool)
    pixels[box.slices] = True
    return pixels
