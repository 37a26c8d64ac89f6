"""From a drawing to the flat silhouette that the encoders know."""

import numpy as np
from PIL import Image, ImageOps
from scipy import ndimage

from tf_stamps.errors import StampError
from tf_stamps.geometry import Box
from tf_stamps.part_contract import SKETCH_INK, SKETCH_PAPER

_WORKING_SIZE = 384
_GAPS = (2, 4, 8, 16)  # the radii at which breaks in the outline are closed
_LEAST_CONTRAST = 24


def filled_outline(sketch: Image.Image) -> tuple[np.ndarray, Box]:
    """The silhouette as a grey picture, and its box. The paper may be of any shade, or clear."""
    small = ImageOps.contain(sketch, (_WORKING_SIZE, _WORKING_SIZE), Image.Resampling.BOX)
    layers = np.asarray(small.convert("RGBA"), np.float32)
    layers[..., :3] *= layers[..., 3:] / 255
    border = np.concatenate([layers[0], layers[-1], layers[:, 0], layers[:, -1]])
    contrast = np.abs(layers - np.median(border, axis=0)).max(axis=-1)
    if contrast.max() < _LEAST_CONTRAST:
        raise StampError("The sketch is blank. Draw the object's outline, or its silhouette.")
    ink = np.pad(contrast > contrast.max() / 3, 2 * _GAPS[-1])
    from_ink = ndimage.distance_transform_edt(~ink)
    filled = [
        ndimage.distance_transform_edt(ndimage.binary_fill_holes(from_ink <= gap)) > gap
        for gap in _GAPS
    ]
    # The least closing that does not leak keeps the most of a beak and legs.
    inside = next(area for area in filled if area.sum() > 0.7 * filled[-1].sum())
    return np.where(inside, SKETCH_INK, SKETCH_PAPER).astype(np.uint8), Box.around(inside)
