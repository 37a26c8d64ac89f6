"""The Python API: the paper's three applications, in process or through a server."""

import warnings
from collections.abc import Mapping, Sequence

from PIL import Image

from tf_stamps import photos
from tf_stamps.contract import Description
from tf_stamps.errors import StampError, UnusualBoxWarning, VersionGoneError
from tf_stamps.geometry import Box, same_proportions
from tf_stamps.photos import Picture
from tf_stamps.serving.handle import Handle
from tf_stamps.stamping.pipeline import Job, run_jobs
from tf_stamps.stamping.results import Result
from tf_stamps.stamping.seeds import Blend, Seed, checked_seed
from tf_stamps.stamping.silhouettes import Silhouette

MAX_BOX_SIDE = 100_000
_ASPECT_TOLERANCE = 1.25
_VERSION_ATTEMPTS = 3


class Stamper(Handle[Description]):
    """Draws objects of one class. One instance may be shared between threads.

    Photos and masks are paths, PIL images or arrays. Boxes are (left, top, right, bottom) in pixels
    of the photo as a viewer shows it. Seeds that are left out are drawn at random, and are found in
    the result. `variety` below 1 keeps to typical objects. `part_seeds` gives some parts, which are
    numbered from 1, textures of their own; even if it is empty, the result then has `parts`.
    """

    KIND = Description

    @property
    def part_count(self) -> int:
        """Fails if the class has no parts yet."""
        return self._source.current().parts().description.part_count

    @property
    def parts_digest(self) -> str:
        return self._source.current().parts().description.digest()

    def warm_up(self) -> None:
        """Pay now for the first call at each size, which is much slower than later ones."""
        for size in self.description.texture_sizes:
            self.run([Job(Image.new("RGB", (size, size)), Box(0, 0, size, size), 0, 0)])

    def stamp(
        self,
        photo: Picture,
        box: Sequence[float],
        *,
        shape_seed: Seed | None = None,
        texture_seed: Seed | None = None,
        variety: float = 1.0,
        part_seeds: Mapping[int, Seed] | None = None,
    ) -> Result:
        """A new object that fills the box."""
        seeds = [(shape_seed, texture_seed)]
        return self.variants(photo, box, seeds, variety=variety, part_seeds=part_seeds)[0]

    def variants(
        self,
        photo: Picture,
        box: Sequence[float],
        seeds: Sequence[tuple[Seed | None, Seed | None]],
        *,
        variety: float = 1.0,
        part_seeds: Mapping[int, Seed] | None = None,
    ) -> list[Result]:
        """A stamp for each pair of a shape seed and a texture seed, made in batches."""
        image = photos.open_photo(photo)
        place = checked_box(box, image)
        if note := unusual_box(place, self.description):
            warnings.warn(note, UnusualBoxWarning, stacklevel=2)
        pairs = [(checked_seed(shape), checked_seed(texture)) for shape, texture in seeds]
        return self.run([Job(image, place, *pair, variety, part_seeds) for pair in pairs])

    def interpolate(
        self,
        photo: Picture,
        box: Sequence[float],
        *,
        shape_seeds: tuple[int, int],
        texture_seeds: tuple[int, int],
        frames: int = 8,
        variety: float = 1.0,
    ) -> list[Result]:
        """Stamps in even steps from the first seeds to the second. Equal seeds hold still."""
        amounts = [frame / max(frames - 1, 1) for frame in range(frames)]
        seeds = [(Blend(*shape_seeds, amount), Blend(*texture_seeds, amount)) for amount in amounts]
        return self.variants(photo, box, seeds, variety=variety)

    def retexture(
        self,
        photo: Picture,
        mask: Picture,
        *,
        texture_seed: Seed | None = None,
        variety: float = 1,
        part_seeds: Mapping[int, Seed] | None = None,
    ) -> Result:
        """Paint anew the object that `mask` marks in the photo."""
        image = photos.open_photo(photo)
        shape = covering(mask, image)
        job = Job(image, shape.box, shape, checked_seed(texture_seed), variety, part_seeds)
        return self.run([job])[0]

    def insert(
        self,
        photo: Picture,
        shape: Picture,
        box: Sequence[float],
        *,
        texture_seed: Seed | None = None,
        variety: float = 1.0,
        part_seeds: Mapping[int, Seed] | None = None,
    ) -> Result:
        """A new object with the given silhouette, stretched to fill the box."""
        image = photos.open_photo(photo)
        given = Silhouette.given(photos.open_mask(shape), checked_box(box, image))
        job = Job(image, given.box, given, checked_seed(texture_seed), variety, part_seeds)
        return self.run([job])[0]

    def run(self, jobs: Sequence[Job]) -> list[Result]:
        """Make checked jobs, all with one version of the model."""
        for _ in range(_VERSION_ATTEMPTS - 1):
            try:
                return run_jobs(self._source.current(), jobs)
            except VersionGoneError:
                continue  # the server moved on between two calls
        return run_jobs(self._source.current(), jobs)


def checked_box(edges: Sequence[float], photo: Image.Image) -> Box:
    try:
        box = Box(*(round(edge) for edge in edges))
    except (TypeError, ValueError, OverflowError) as error:
        raise StampError(f"A box is four numbers, LEFT,TOP,RIGHT,BOTTOM, not {edges!r}.") from error
    shown = ",".join(map(str, box))
    if min(box.size) <= 0:
        raise StampError(
            f"The box {shown} is empty or inverted. Give LEFT,TOP,RIGHT,BOTTOM, with LEFT less "
            "than RIGHT and TOP less than BOTTOM."
        )
    if min(box.clipped(photo.size).size) <= 0 or max(box.size) > MAX_BOX_SIDE:
        raise StampError(
            f"The box {shown} is outside the photo. Move it onto the {photo.width}x{photo.height} "
            "pixels that the photo has."
        )
    return box


def covering(mask: Picture, photo: Image.Image) -> Silhouette:
    return Silhouette.covering(fitted_mask(mask, photo))


def fitted_mask(mask: Picture, photo: Image.Image) -> Image.Image:
    coverage = photos.open_mask(mask)
    if not same_proportions(coverage.size, photo.size):
        raise StampError(
            f"The mask is {coverage.width}x{coverage.height} and the photo {photo.width}x"
            f"{photo.height}. Give a mask of the photo's size, or use insert with a box."
        )
    return coverage.resize(photo.size, Image.Resampling.BILINEAR)


def unusual_box(box: Box, description: Description) -> str | None:
    aspect, (narrowest, widest) = box.size[0] / box.size[1], description.boxes.aspect_range
    if narrowest / _ASPECT_TOLERANCE <= aspect <= widest * _ASPECT_TOLERANCE:
        return None
    return (
        f"The box is {aspect:.2g} times as wide as it is high, while {description.class_name!r} "
        f"was trained on {narrowest:.2g} to {widest:.2g}. The object may look stretched."
    )
