"""One instance, framed and ready for `tf.data`, as a record of fixed size."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from PIL import Image
from scipy import ndimage

from tf_stamps.config.stamps import Framing
from tf_stamps.data.filters import Instance
from tf_stamps.geometry import SHAPE_SOFTNESS, Box, photo_frame, shape_frame

DISTANCE_SUPERSAMPLING = 4
_PATCHES = 4
_LEAST_SHARP = 1.4  # photo pixels to a frame pixel, below which an object has no detail to teach


class Records(Protocol):
    """A way to frame instances. Its `repr` holds every setting that the records depend on."""

    @property
    def dtype(self) -> np.dtype: ...

    def make(self, photo: Image.Image, instance: Instance) -> np.ndarray: ...


@dataclass(frozen=True)
class StampRecords:
    framing: Framing
    spare: int

    @property
    def dtype(self) -> np.dtype:
        framing, stored = self.framing, self.framing.size + 2 * self.spare
        fields: list[tuple[str, str, tuple[int, ...]]] = [
            ("photo", "u1", (stored, stored, 3)),
            ("mask", "u1", (stored, stored, 1)),
        ]
        if framing.kind == "object":
            fields += [
                ("context", "u1", (framing.context_size, framing.context_size, 3)),
                ("box", "f4", (4,)),
                ("shape", "f2", (framing.shape_size, framing.shape_size, 1)),
                ("patches", "u1", (_PATCHES, *[_patch_size(framing)] * 2, 4)),
            ]
        return np.dtype(fields)

    def make(self, photo: Image.Image, instance: Instance) -> np.ndarray:
        framing, box, record = self.framing, instance.box, np.zeros((), self.dtype)
        stored = len(record["photo"])
        roomy = photo_frame(framing, box, photo.size, self.spare)
        record["photo"] = roomy.cut_photo(photo, stored)
        record["mask"] = roomy.cut_mask(instance.mask, box, stored)[..., None]
        if framing.kind == "object":
            frame = photo_frame(framing, box, photo.size)
            record["context"] = frame.cut_photo(photo, framing.context_size)
            record["box"] = frame.locate(box)
            fine = framing.shape_size * DISTANCE_SUPERSAMPLING
            coverage = shape_frame(framing, box, photo.size).cut_mask(instance.mask, box, fine)
            record["shape"] = shape_field(coverage >= 128)[..., None]
            if frame.width >= _LEAST_SHARP * framing.size:
                fine = 2 * framing.size
                pixels = frame.cut_photo(photo, fine), frame.cut_mask(instance.mask, box, fine)
                record["patches"] = _patches(np.dstack(pixels), _patch_size(framing))
        return record


@dataclass(frozen=True)
class BoxRecords:
    """For PartGAN. The two channels of `regions` mark the box, and what lies on the photo."""

    framing: Framing
    spare: int

    @property
    def dtype(self) -> np.dtype:
        stored = self.framing.size + 2 * self.spare
        return np.dtype(
            [("photo", "u1", (stored, stored, 3)), ("regions", "u1", (stored, stored, 2))]
        )

    def make(self, photo: Image.Image, instance: Instance) -> np.ndarray:
        record, white = np.zeros((), self.dtype), Image.new("L", (256, 256), 255)
        stored = len(record["photo"])
        frame = photo_frame(self.framing, instance.box, photo.size, self.spare)
        record["photo"] = frame.cut_photo(photo, stored)
        boxes = instance.box, Box(0, 0, *photo.size)
        record["regions"] = np.dstack([frame.cut_mask(white, box, stored) for box in boxes])
        return record


def _patch_size(framing: Framing) -> int:
    return framing.size * 3 // 8


def _patches(window: np.ndarray, size: int) -> list[np.ndarray]:
    """Squares of an RGBA window, around random pixels of its object."""
    on_object = np.argwhere(window[..., 3] == window[..., 3].max())
    centres = np.random.default_rng(len(on_object)).choice(on_object, _PATCHES)
    corners = np.clip(centres - size // 2, 0, len(window) - size)
    return [window[top : top + size, left : left + size] for top, left in corners]


def shape_field(inside: np.ndarray) -> np.ndarray:
    """A squashed signed distance, which stays smooth at any scale until it is thresholded."""
    distance = np.where(
        inside,
        ndimage.distance_transform_edt(inside) - 0.5,
        0.5 - ndimage.distance_transform_edt(~inside),
    )
    coarse = Image.fromarray(distance.astype(np.float32)).reduce(DISTANCE_SUPERSAMPLING)
    return np.tanh(np.asarray(coarse) / DISTANCE_SUPERSAMPLING / SHAPE_SOFTNESS)
