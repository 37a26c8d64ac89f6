"""The Python API: the paper's three applications, in process or through a server."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from PIL import Image

from tf_stamps import model_store, photos
from tf_stamps.contract import Description
from tf_stamps.errors import StampError, UnusualBoxWarning, VersionGoneError
from tf_stamps.geometry import Box, same_proportions
from tf_stamps.photos import Picture
from tf_stamps.runtime import start_tensorflow
from tf_stamps.serving.models import ModelSource, Pinned
from tf_stamps.stamping.pipeline import Job, run_jobs
from tf_stamps.stamping.results import Result
from tf_stamps.stamping.seeds import Blend, Seed, checked_seed
from tf_stamps.stamping.silhouettes import Silhouette

MAX_BOX_SIDE = 100_000
_ASPECT_TOLERANCE = 1.25
_VERSION_ATTEMPTS = 3


class Stamper:
    """Draws objects of one class. One instance may be shared between threads.

    Photos and masks are paths, PIL images or arrays. Boxes are (left, top, right, bottom) in pixels
    of the photo as a viewer shows it. Seeds that are left out are drawn at random, and are found in
    the result. `variety` below 1 keeps to typical objects.
    """

    def __init__(self, source: ModelSource) -> None:
        self._source = source

    @classmethod
    def load(
        cls,
        class_name: str,
        models: str | os.PathLike[str] | None = None,
        *,
        version: int | None = None,
    ) -> Self:
        """Run an export in this process: from `models`, else from ./models or the bundled ones."""
        folder = model_store.find_export(class_name, Path(models) if models else None, version)
        start_tensorflow()
        from tf_stamps.serving.session_model import SessionModel

        return cls(SessionModel(folder))._checked()

    @classmethod
    def connect(
        cls,
        address: str,
        class_name: str,
        *,
        version: int | None = None,
        timeout: float = 30,
        tls: bool | str | os.PathLike[str] = False,
    ) -> Self:
        """Use a TF Serving server. `tls` is True, or a file of trusted certificates."""
        start_tensorflow()
        from tf_stamps.serving.client import Connection

        trust = tls if isinstance(tls, bool) else Path(tls)
        return cls(Connection(address, class_name, version, timeout, trust))._checked()

    @property
    def location(self) -> str:
        """The export's folder, or the server's address."""
        return self._source.location

    @property
    def description(self) -> Description:
        return self._source.current().description

    @property
    def version(self) -> int:
        return self._source.current().version

    def pinned(self) -> Self:
        """A stamper that shares this one's connection and stays with today's version."""
        return type(self)(Pinned(self._source.current(), self.location))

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
    ) -> Result:
        """A new object that fills the box."""
        return self.variants(photo, box, [(shape_seed, texture_seed)], variety=variety)[0]

    def variants(
        self,
        photo: Picture,
        box: Sequence[float],
        seeds: Sequence[tuple[Seed | None, Seed | None]],
        *,
        variety: float = 1.0,
    ) -> list[Result]:
        """A stamp for each pair of a shape seed and a texture seed, made in batches."""
        image = photos.open_photo(photo)
        place = checked_box(box, image)
        if note := unusual_box(place, self.description):
            warnings.warn(note, UnusualBoxWarning, stacklevel=2)
        pairs = [(checked_seed(shape), checked_seed(texture)) for shape, texture in seeds]
        return self.run([Job(image, place, *pair, variety) for pair in pairs])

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
        self, photo: Picture, mask: Picture, *, texture_seed: Seed | None = None, variety: float = 1
    ) -> Result:
        """Paint anew the object that `mask` marks in the photo."""
        image = photos.open_photo(photo)
        shape = covering(mask, image)
        return self.run([Job(image, shape.box, shape, checked_seed(texture_seed), variety)])[0]

    def insert(
        self,
        photo: Picture,
        shape: Picture,
        box: Sequence[float],
        *,
        texture_seed: Seed | None = None,
        variety: float = 1.0,
    ) -> Result:
        """A new object with the given silhouette, stretched to fill the box."""
        image = photos.open_photo(photo)
        given = Silhouette.given(photos.open_mask(shape), checked_box(box, image))
        return self.run([Job(image, given.box, given, checked_seed(texture_seed), variety)])[0]

    def run(self, jobs: Sequence[Job]) -> list[Result]:
        """Make checked jobs, all with one version of the model."""
        for _ in range(_VERSION_ATTEMPTS - 1):
            try:
                return run_jobs(self._source.current(), jobs)
            except VersionGoneError:
                continue  # the server moved on between two calls
        return run_jobs(self._source.current(), jobs)

    def close(self) -> None:
        self._source.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _checked(self) -> Self:
        try:
            _ = self.description
        except StampError:
            self.close()
            raise
        return self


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
