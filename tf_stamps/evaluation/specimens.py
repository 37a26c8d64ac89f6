"""Real and generated objects, cropped alike so that they can be compared."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from tf_stamps.geometry import Box, Frame
from tf_stamps.photos import MID_GREY
from tf_stamps.stamping.results import Result

SIZE = 128
VIEWS = ("objects", "composites", "silhouettes")
_OBJECT_CROP, _SCENE_CROP, _OUTLINE_SIZE = 1.1, 1.5, 32


@dataclass(frozen=True)
class Specimen:
    views: dict[str, np.ndarray]  # RGB pictures by the names in VIEWS
    box_size: tuple[int, int]
    outline: np.ndarray  # the mask stretched to a small square, as a unit vector
    cutout: Image.Image  # "RGBA", at most 256 px
    pieces: int

    @classmethod
    def of(cls, photo: Image.Image, box: Box, mask: Image.Image) -> "Specimen":
        """From an "L" mask of the box's size."""
        tight, wide = (
            Frame.centred(box, max(box.size) * crop, max(box.size) * crop)
            for crop in (_OBJECT_CROP, _SCENE_CROP)
        )
        cutout = photo.crop(box).convert("RGB")
        on_grey = Image.new("RGB", box.grown(1).size, MID_GREY)
        on_grey.paste(cutout, (1, 1), mask)
        moved = tight._replace(left=tight.left - box.left + 1, top=tight.top - box.top + 1)
        views = {
            "objects": moved.cut_photo(on_grey, SIZE, overhang=MID_GREY[0]),
            "composites": wide.cut_photo(photo, SIZE),
            "silhouettes": np.dstack([tight.cut_mask(mask, box, SIZE)] * 3),
        }
        outline = np.asarray(mask.resize((_OUTLINE_SIZE,) * 2, Image.Resampling.BOX), float).ravel()
        cutout.putalpha(mask)
        cutout.thumbnail((256, 256))
        pieces = ndimage.label(np.asarray(mask) >= 128, np.ones((3, 3)))[1]
        return cls(views, box.size, outline / (np.linalg.norm(outline) or 1), cutout, pieces)

    @classmethod
    def of_result(cls, result: Result) -> "Specimen":
        return cls.of(result.image, result.box, result.cutout.getchannel("A"))


def pasted_nearest(result: Result, training: Sequence[Specimen]) -> Specimen:
    """The paper's baseline: the training object whose mask is nearest by cosine distance."""
    outline = Specimen.of_result(result).outline
    nearest = max(training, key=lambda specimen: float(specimen.outline @ outline))
    cutout = nearest.cutout.resize(result.box.size, Image.Resampling.BICUBIC)
    return Specimen.of_result(Result(result.photo, cutout, result.box, None, 0, result.version))
