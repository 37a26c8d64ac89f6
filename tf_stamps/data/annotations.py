"""What every data format is read into."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import NamedTuple, Protocol

import numpy as np

from tf_stamps.errors import StampError

MAX_ANNOTATION_BYTES = 2 * 2**30
MAX_INSTANCES = 1_000_000  # of one class

_HELD_OUT = re.compile(r"(?<![a-z])(val|valid|validation|test|testing)(?![a-z])")
_TRAINING = re.compile(r"(?<![a-z])(train|training)(?![a-z])")


class NoAnnotationsError(StampError):
    """A file or folder is sound, but holds no instance annotations."""


class Unusable(Exception):
    """One instance cannot be learnt from. The message is the reason that is counted."""


class OnlyABox(Unusable):
    """An annotation without an outline, which still labels the pixels in its box."""

    def __init__(self, pixels: np.ndarray | None = None) -> None:
        super().__init__("a box without a segmentation")
        self.pixels = pixels


class PhotoLayout(NamedTuple):
    """A photo's size as a viewer shows it, and the EXIF orientation that turned it so."""

    size: tuple[int, int]
    orientation: int = 1


class Outline(Protocol):
    def draw(self, photo: PhotoLayout) -> np.ndarray:
        """A boolean mask aligned with the upright photo, or raise `Unusable`."""

    @property
    def is_polygon(self) -> bool: ...

    def stamp(self) -> object:
        """Something whose `repr` changes when the outline does."""


@dataclass(frozen=True, slots=True)
class Annotation:
    photo: Path | None  # None if it is listed but cannot be found
    held_out: bool
    outline: Outline | Unusable
    padding: int = 0  # transparent pixels to add around a photo that is cropped to its object
    is_crowd: bool = False


# Annotations by class name, as the data spells it. A reader that is asked for one class may leave
# the other classes' lists empty.
Catalogue = dict[str, list[Annotation]]


def named_split(relative: PurePath) -> bool | None:
    """Whether a path's innermost split name is a held-out one; None if it names no split."""
    for part in reversed(relative.parts):
        held_out, training = _HELD_OUT.search(part.lower()), _TRAINING.search(part.lower())
        if held_out or training:
            return not training
    return None


def file_stamp(path: Path | None) -> tuple[str, int, int] | None:
    if path is None or not path.is_file():
        return None
    status = path.stat()
    return str(path.resolve()), status.st_size, status.st_mtime_ns
