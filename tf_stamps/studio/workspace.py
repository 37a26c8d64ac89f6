"""The photos that pages have open, and the work that the studio does on them."""

import io
import secrets
import threading
import zipfile
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from tf_stamps import photos
from tf_stamps.errors import StampError
from tf_stamps.geometry import Box
from tf_stamps.names import folder_name
from tf_stamps.stamping import scenes
from tf_stamps.stamping.pipeline import Job
from tf_stamps.stamping.scenes import SceneObject
from tf_stamps.stamping.silhouettes import Silhouette
from tf_stamps.stamping.stamper import Stamper

_KEPT_PHOTOS = 4  # a page whose photo was dropped sends it again
_PREVIEW_SIDES = (1920, 1280, 880, 600, 400, 160)
_STORED_MASK_SIDE, _THUMBNAIL_SIDE = 768, 160


class OpenPhoto:
    """A photo with smaller copies, so that previews cost the same whatever its size."""

    def __init__(self, photo: Image.Image) -> None:
        self.full, self.previews = photo, [photo]
        for side in _PREVIEW_SIDES:
            larger = self.previews[-1]
            self.previews.append(larger.resize(_within(larger.size, side), reducing_gap=2))
        del self.previews[0]

    def preview_object(self, item: SceneObject, stamper: Stamper, side: int) -> Image.Image:
        """The object alone, about `side` pixels large at most."""
        return stamper.run([self._preview_job(item, side)])[0].cutout

    def preview_parts(self, item: SceneObject, stamper: Stamper) -> list[Image.Image]:
        """For each part, the object with the rest faded. A class may have no parts."""
        try:
            count = stamper.part_count
        except StampError:
            return []
        job = replace(self._preview_job(item, _THUMBNAIL_SIDE), part_seeds=item.part_seeds)
        result = stamper.run([job])[0]
        assert result.part_map is not None
        pixels, labels = np.asarray(result.cutout), result.part_map.labels[..., None]
        faded = pixels // np.array([1, 1, 1, 6], np.uint8)
        return [Image.fromarray(np.where(labels == n + 1, pixels, faded)) for n in range(count)]

    def _preview_job(self, item: SceneObject, side: int) -> Job:
        share = max(item.box.size) / self.full.width
        fitting = (photo for photo in self.previews if share * photo.width <= side)
        photo = next(fitting, self.previews[-1])
        return item.job(photo, photo.width / self.full.width)

    def cutouts(
        self, objects: Sequence[SceneObject], stamper_for: Callable[[str], Stamper]
    ) -> bytes:
        results = scenes.make_objects(self.full, objects, stamper_for)
        with zipfile.ZipFile(archive := io.BytesIO(), "w") as members:
            for number, (item, result) in enumerate(zip(objects, results, strict=True), 1):
                name = f"{number:02d}-{folder_name(item.class_name)}.png"
                members.writestr(name, photos.encoded(result.cutout, ".png"))
        return archive.getvalue()


class Workspace:
    def __init__(self) -> None:
        self._photos: OrderedDict[str, OpenPhoto] = OrderedDict()
        self._lock = threading.Lock()

    def add(self, photo: Image.Image) -> str:
        key, opened = secrets.token_urlsafe(16), OpenPhoto(photo)
        with self._lock:
            self._photos[key] = opened
            if len(self._photos) > _KEPT_PHOTOS:
                self._photos.popitem(last=False)
        return key

    def get(self, key: str) -> OpenPhoto | None:
        with self._lock:
            if key in self._photos:
                self._photos.move_to_end(key)
            return self._photos.get(key)


def stored_shape(shape: Silhouette) -> tuple[Box, bytes]:
    """A silhouette as the box and the small mask that a scene object holds."""
    coverage = shape.coverage(shape.box, _within(shape.box.size, _STORED_MASK_SIDE))
    return shape.box, photos.encoded(coverage, ".png")


def _within(size: tuple[int, int], side: int) -> tuple[int, int]:
    scale = min(1, side / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))
