"""An object's outline as a smooth field, which can be drawn at any size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image
from scipy import ndimage

from tf_stamps.errors import StampError
from tf_stamps.geometry import Box, Frame

_WORKING_SIZE = 192  # at which a generated shape is cleaned and measured
_LEAST_FILL = 0.05  # of the box; a barely trained generator may draw nothing at its usual level
_FIRM = 0.05  # a link that is fainter than this would break up when it is scaled
_LARGEST_GIVEN = 1024
_RIM_SHARE, _LEAST_RIM = 0.012, 2.5  # how far past a user's mask the old object may reach


@dataclass(frozen=True)
class Silhouette:
    field: Image.Image  # "F", positive inside; it fills the box
    edge_width: float  # field pixels over which the field rises by 1 at the edge
    box: Box

    @classmethod
    def generated(
        cls, shape: np.ndarray, region: Sequence[float], box: Box, edge_width: float
    ) -> "Silhouette":
        """The largest piece of the generator's output within `region`, stretched to `box`."""
        left, top, right, bottom = np.clip(region, 0, 1) * len(shape)
        size, edges = (_WORKING_SIZE, _WORKING_SIZE), (left, top, right, bottom)
        field = np.array(Image.fromarray(shape).resize(size, Image.Resampling.BICUBIC, edges))
        if np.mean(field > 0) < _LEAST_FILL:
            field -= np.quantile(field, 1 - _LEAST_FILL) - 1e-6
        labels, pieces = ndimage.label(field > min(_FIRM, field.max() / 2))
        if not pieces:
            raise StampError("The model drew no shape: its weights are not finite. Train it again.")
        kept = labels == np.bincount(labels.ravel())[1:].argmax() + 1
        # In two steps, so that scaling leaves neither a ghost nor ripples of what is removed.
        for reach, ceiling in ((3, -0.1), (7, -0.4)):
            np.minimum(field, ceiling, out=field, where=~ndimage.maximum_filter(kept, reach))
        drawn_pixels = math.sqrt((right - left) * (bottom - top))
        cropped = Image.fromarray(field[Box.around(kept).slices])
        return cls(cropped, edge_width * _WORKING_SIZE / drawn_pixels, box)

    @classmethod
    def given(cls, mask: Image.Image, box: Box | None = None) -> "Silhouette":
        """A user's shape, stretched so that it fills `box`, or else where it is."""
        extent = _extent(mask, 128)
        coverage, box = _limited(mask.crop(extent)), box or extent
        return cls(Image.fromarray(np.asarray(coverage, np.float32) / 127.5 - 1), 0.5, box)

    @classmethod
    def covering(cls, mask: Image.Image) -> "Silhouette":
        """A mask of an object in the photo, grown to cover the rim that masks always miss."""
        extent = _extent(mask, 64)
        rim = max(_LEAST_RIM, _RIM_SHARE * max(extent.size))
        box = extent.grown(math.ceil(rim))
        coverage = _limited(mask.crop(box))
        distance = ndimage.distance_transform_edt(np.asarray(coverage) < min(64, _peak(coverage)))
        field = rim * coverage.width / box.size[0] - ndimage.gaussian_filter(distance, 0.7)
        return cls(Image.fromarray(field.astype(np.float32)), 1.0, box)

    def mirrored(self) -> "Silhouette":
        return replace(self, field=self.field.transpose(Image.Transpose.FLIP_LEFT_RIGHT))

    def coverage(self, part: Box, size: tuple[int, int]) -> Image.Image:
        """The "L" alpha of a part of the box. Its edge is one pixel wide at any `size`."""
        field = np.asarray(Frame.of(self.box).project(self.field, part, size))
        pixels_in_box = math.prod(size) * math.prod(self.box.size) / math.prod(part.size)
        scale = math.sqrt(pixels_in_box / math.prod(self.field.size))
        steepness = 255 * max(0.5, self.edge_width * scale)
        return Image.fromarray(np.clip(128 + steepness * field, 0, 255).astype(np.uint8))

    def framed(self, frame: Frame, size: int) -> np.ndarray:
        """Coverage in a network's frame."""
        width, height = (
            min(max(1, round(2 * size * side / span)), 4 * size)
            for side, span in zip(self.box.size, (frame.width, frame.height), strict=True)
        )
        return frame.cut_mask(self.coverage(self.box, (width, height)), self.box, size)


def _extent(mask: Image.Image, threshold: int) -> Box:
    extent = mask.point(lambda value: 255 * (value >= threshold)).getbbox()
    if extent is None:
        raise StampError("The mask is empty. Mark the object in white on black, or with alpha.")
    return Box(*extent)


def _peak(mask: Image.Image) -> int:
    return int(np.asarray(mask).max())


def _limited(mask: Image.Image) -> Image.Image:
    if max(mask.size) <= _LARGEST_GIVEN:
        return mask
    width, height = (max(1, side * _LARGEST_GIVEN // max(mask.size)) for side in mask.size)
    return mask.resize((width, height), Image.Resampling.BOX)
