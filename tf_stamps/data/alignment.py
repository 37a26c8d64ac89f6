"""Bringing a mask onto its photo when their sizes or rotations differ."""

import numpy as np
from PIL import Image

from tf_stamps.data.annotations import PhotoLayout, Unusable
from tf_stamps.geometry import same_proportions

_TURNS = {
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def canvas_size(annotated: tuple[int, int], photo: PhotoLayout) -> tuple[int, int]:
    """The photo's size, upright or as stored, of which the annotated size is a scaled copy."""
    upright, stored = photo.size, photo.size[::-1]
    is_upright = same_proportions(annotated, upright)
    is_stored = photo.orientation in _TURNS and same_proportions(annotated, stored)
    if not (is_upright or is_stored):
        raise Unusable("annotated at other proportions than the photo has")
    # Some tools annotate the stored pixels and some the turned ones; only the size tells which.
    if photo.orientation in (2, 3, 4) or (is_upright and is_stored):
        raise Unusable("EXIF rotation leaves the mask's direction unknown")
    return upright if is_upright else stored


def aligned(mask: np.ndarray, photo: PhotoLayout) -> np.ndarray:
    size = canvas_size((mask.shape[1], mask.shape[0]), photo)
    if mask.shape[::-1] == size == photo.size:
        return mask
    image = Image.fromarray(mask).convert("L").resize(size, Image.Resampling.BILINEAR)
    if size != photo.size:
        image = image.transpose(_TURNS[photo.orientation])
    return np.asarray(image) >= 128
