"""Data sets that are only pictures: masks beside photos, or cut-outs with transparency."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tf_stamps import photos
from tf_stamps.data.alignment import aligned
from tf_stamps.data.annotations import Annotation, PhotoLayout, Unusable, file_stamp, named_split
from tf_stamps.errors import StampError
from tf_stamps.names import canonical

_CUTOUT_PADDING = 8
_OPAQUE = "a picture without transparency"
_VOID = 255  # the palette index with which Pascal VOC and DAVIS draw object borders


@dataclass(frozen=True, slots=True)
class MaskFile:
    path: Path
    palette_index: int | None = None
    is_polygon = False

    def stamp(self) -> object:
        return file_stamp(self.path), self.palette_index

    def draw(self, photo: PhotoLayout) -> np.ndarray:
        try:
            if self.palette_index is None:
                mask = np.asarray(photos.open_mask(self.path)) >= 128
            else:
                mask = np.asarray(photos.upright(self.path)) == self.palette_index
        except StampError as error:
            raise Unusable("unreadable mask") from error
        return aligned(mask, photo)


class Pairing:
    """Finds the photo for a file whose path mirrors it under a sibling of `images`."""

    def __init__(self, root: Path, pictures: list[Path]) -> None:
        self._root = root
        self._photos = defaultdict(list)
        for path in pictures:
            if key := self._key(path, "images"):
                self._photos[key].append(path)

    def is_in(self, path: Path, folder: str) -> bool:
        return bool(self._key(path, folder))

    def photo_for(self, path: Path, folder: str) -> Path | None:
        *place, stem = self._key(path, folder)
        # Also accept "a_mask.png" and "a.jpg.png" for "a.jpg".
        for name in (stem, stem.removesuffix("_mask"), Path(stem).stem):
            if matches := self._photos.get((*place, name)):
                return matches[0] if len(matches) == 1 else None
        return None

    def _key(self, path: Path, folder: str) -> tuple[str, ...]:
        parts = [canonical(part) for part in path.parent.relative_to(self._root).parts]
        if folder not in parts:
            return ()
        parts.remove(folder)
        return *parts, canonical(path.stem)


def is_held_out(path: Path, root: Path) -> bool:
    return bool(named_split(path.parent.relative_to(root)))


def read_mask_folders(root: Path, pictures: list[Path]) -> list[Annotation]:
    pairing = Pairing(root, pictures)
    return [
        Annotation(pairing.photo_for(path, "masks"), is_held_out(path, root), outline)
        for path in pictures
        if pairing.is_in(path, "masks")
        for outline in _objects_in(path)
    ]


def _objects_in(path: Path) -> Iterator[MaskFile | Unusable]:
    """One object, or one for each colour of a palette."""
    try:
        with photos.opened(path) as image:
            is_coloured = image.mode == "P" and photos.has_colour(image)
            indices = (
                set(np.unique(np.asarray(image)).tolist()) - {0, _VOID} if is_coloured else set()
            )
    except StampError:
        yield Unusable("unreadable mask")
    else:
        yield from [MaskFile(path, index) for index in sorted(indices)] or [MaskFile(path)]


def read_cutouts(root: Path, pictures: list[Path]) -> list[Annotation]:
    """Empty if no picture has transparency, for then these are plain photos."""
    outlines = [_cutout(path) for path in pictures]
    if all(isinstance(outline, Unusable) for outline in outlines):
        return []
    return [
        Annotation(path, is_held_out(path, root), outline, _CUTOUT_PADDING)
        for path, outline in zip(pictures, outlines, strict=True)
    ]


@dataclass(frozen=True, slots=True)
class _Cutout:
    path: Path
    is_polygon = False

    def stamp(self) -> object:
        return "alpha"

    def draw(self, photo: PhotoLayout) -> np.ndarray:
        mask = np.asarray(photos.open_photo(self.path).getchannel("A")) >= 128
        if mask.all():
            raise Unusable(_OPAQUE)
        return np.pad(mask, _CUTOUT_PADDING)


def _cutout(path: Path) -> _Cutout | Unusable:
    try:
        with photos.opened(path) as image:
            return _Cutout(path) if image.has_transparency_data else Unusable(_OPAQUE)
    except StampError:
        return Unusable("unreadable photo")
