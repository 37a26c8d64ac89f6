"""A painted object, and compositing it at the photo's own size."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field

from PIL import Image

from tf_stamps.geometry import Box
from tf_stamps.stamping.part_maps import PartMap
from tf_stamps.stamping.seeds import Seed


@dataclass(frozen=True)
class Result:
    """`image` and `mask` are made when first read, so that many variants cost little memory."""

    photo: Image.Image = field(repr=False)  # as it was before
    cutout: Image.Image = field(repr=False)  # "RGBA": the object alone, of the size of `box`
    box: Box  # the part of the photo that may have changed
    shape_seed: Seed | None  # None if the shape was given
    texture_seed: Seed
    version: int  # of the model that made both the shape and the texture
    part_seeds: Mapping[int, Seed] = field(default_factory=dict)
    part_map: PartMap | None = field(default=None, repr=False)

    @functools.cached_property
    def image(self) -> Image.Image:
        image = self.photo.copy()
        composite(image, self.cutout, self.box)
        return image

    @functools.cached_property
    def mask(self) -> Image.Image:
        """The object's coverage, as an "L" image. Where it is 0, the photo is unchanged."""
        mask = Image.new("L", self.photo.size)
        mask.paste(self.cutout.getchannel("A"), self.box)
        return mask

    @functools.cached_property
    def parts(self) -> Image.Image | None:
        """A "P" image of each pixel's part, and 0 off the object, if `part_seeds` was given."""
        return self.part_map.indexed(self.photo.size) if self.part_map else None

    def close_up(self, margin: float = 0.25) -> Image.Image:
        """The object with some of its surroundings."""
        around = self.box.grown(round(margin * max(self.box.size))).clipped(self.photo.size)
        image = self.photo.crop(around)
        composite(image, self.cutout, self.box.moved(-around.left, -around.top))
        return image


def composite(photo: Image.Image, cutout: Image.Image, box: Box) -> None:
    """Lay a cut-out over an "RGB" or "RGBA" photo, in place."""
    if photo.mode == "RGBA":
        photo.alpha_composite(cutout, (box.left, box.top))
    else:
        photo.paste(cutout, box, cutout)
