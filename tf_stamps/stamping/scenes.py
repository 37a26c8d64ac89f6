"""Scenes: a photo and the objects on it, in a file from which the picture can be made again."""

import io
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Any

import msgspec
from PIL import Image

from tf_stamps import photos
from tf_stamps.errors import StampError
from tf_stamps.geometry import Box
from tf_stamps.stamping.pipeline import Job
from tf_stamps.stamping.results import Result, composite
from tf_stamps.stamping.seeds import Seed, checked_seed
from tf_stamps.stamping.silhouettes import Silhouette
from tf_stamps.stamping.stamper import Stamper, checked_box

FORMAT_VERSION = 2
MAX_BYTES = 512 * 2**20
MAX_OBJECTS = 200


class SceneObject(msgspec.Struct, omit_defaults=True):
    class_name: str
    box: Box
    shape_seed: Seed
    texture_seed: Seed
    variety: float = 1.0
    flip: bool = False
    mask: bytes | None = None  # a PNG of a given shape, which replaces the shape seed
    part_seeds: dict[int, Seed] = {}

    def job(self, photo: Image.Image, scale: float = 1) -> Job:
        """On a copy of the scene's photo that is `scale` times its size."""
        left, top, right, bottom = (round(edge * scale) for edge in self.box)
        if scale < 1:  # a small box must not vanish in a preview
            left, top = min(left, photo.width - 1), min(top, photo.height - 1)
            right, bottom = max(right, left + 1, 1), max(bottom, top + 1, 1)
        box = checked_box((left, top, right, bottom), photo)
        shape: Seed | Silhouette = checked_seed(self.shape_seed)
        if self.mask is not None:
            shape = Silhouette.given(photos.open_mask(io.BytesIO(self.mask)), box)
        texture = checked_seed(self.texture_seed)
        return Job(photo, box, shape, texture, self.variety, self.part_seeds or None, self.flip)


Objects = Annotated[list[SceneObject], msgspec.Meta(max_length=MAX_OBJECTS)]  # back to front


class ModelUsed(msgspec.Struct, omit_defaults=True):
    version: int
    digest: str
    parts_digest: str | None = None

    @classmethod
    def of(cls, stamper: Stamper, uses_parts: bool) -> "ModelUsed":
        parts = stamper.parts_digest if uses_parts else None
        return cls(stamper.version, stamper.description.digest(), parts)

    def matches(self, stamper: Stamper) -> bool:
        now = self.of(stamper, self.parts_digest is not None)
        return (now.digest, now.parts_digest) == (self.digest, self.parts_digest)


class Scene(msgspec.Struct):
    format_version: int
    models: dict[str, ModelUsed]
    objects: Objects
    photo: bytes  # a PNG, so that it keeps every pixel and none of the camera's metadata

    @classmethod
    def of(
        cls, photo: Image.Image, objects: Objects, stamper_for: Callable[[str], Stamper]
    ) -> "Scene":
        stampers = {item.class_name: stamper_for(item.class_name).pinned() for item in objects}
        parted = {item.class_name for item in objects if item.part_seeds}
        models = {name: ModelUsed.of(stamper, name in parted) for name, stamper in stampers.items()}
        return cls(FORMAT_VERSION, models, objects, photos.encoded(photo, ".png"))

    @classmethod
    def parse(cls, content: bytes, name: str) -> "Scene":
        try:
            fields = msgspec.json.decode(content.decode("utf-8-sig"), type=dict[str, Any])
            version = fields.get("format_version")
            if isinstance(version, int) and version > FORMAT_VERSION:
                raise StampError(f"{name} is from a newer tf-stamps. Upgrade to open it.")
            return msgspec.convert(fields, cls, str_keys=True)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise StampError(f"{name} is not a scene file of the studio ({error}).") from error

    def open_photo(self) -> Image.Image:
        return photos.open_photo(io.BytesIO(self.photo))


def make_objects(
    photo: Image.Image, objects: Sequence[SceneObject], stamper_for: Callable[[str], Stamper]
) -> Iterator[Result]:
    """Each is lit by the bare photo, so changing one object never changes another."""
    return (stamper_for(item.class_name).run([item.job(photo)])[0] for item in objects)


def render(
    photo: Image.Image, objects: Sequence[SceneObject], stamper_for: Callable[[str], Stamper]
) -> Image.Image:
    picture = photo.copy()
    for result in make_objects(photo, objects, stamper_for):
        composite(picture, result.cutout, result.box)
    return picture
