"""Which instances are fit to learn from."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from tf_stamps.config.stamps import Filters
from tf_stamps.data.annotations import Outline, PhotoLayout, Unusable
from tf_stamps.geometry import Box

TOO_SMALL = "too small"
IN_PIECES = "in several pieces"
CUT_OFF = "cut off by the photo's edge"
RELAXING_FLAGS = {
    TOO_SMALL: "--min-area",
    IN_PIECES: "--min-piece-share",
    CUT_OFF: "--border off",
}


class Instance(NamedTuple):
    box: Box
    mask: Image.Image  # "L", of the box's size


def usable_instance(outline: Outline, photo: PhotoLayout, filters: Filters) -> Instance:
    """The outline's largest piece, or raise `Unusable`."""
    mask = outline.draw(photo)
    area = np.count_nonzero(mask)
    if area == 0:
        raise Unusable("empty mask")
    if area < filters.min_area * mask.size:
        raise Unusable(TOO_SMALL)

    extent = Box.around(mask)
    labels, _ = ndimage.label(mask[extent.slices], structure=np.ones((3, 3)))
    piece_areas = np.bincount(labels.ravel())[1:]
    if piece_areas.max() < filters.min_piece_share * area:
        raise Unusable(IN_PIECES)
    piece = labels == piece_areas.argmax() + 1
    within = Box.around(piece)
    box = within.moved(extent.left, extent.top)

    # Polygons of cut-off objects stop just short of the edge, so an exact test would miss them.
    banded = filters.border == "all" or outline.is_polygon
    reach = box.grown(filters.border_band if banded else 1)
    if filters.border != "off" and reach != reach.clipped(photo.size):
        raise Unusable(CUT_OFF)
    return Instance(box, Image.fromarray(piece[within.slices]).convert("L"))
