"""The photos and boxes that a model is asked to fill."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter

from tf_stamps import photos
from tf_stamps.geometry import Box

_BOX_SHARES = (0.45, 0.7)  # of the background's shorter side
_LARGEST_BACKGROUND = (1024, 1024)


class Scene(NamedTuple):
    photo: Callable[[], Image.Image]
    box: Box


def on_backgrounds(
    paths: Sequence[Path], box_sizes: Sequence[tuple[int, int]], count: int
) -> list[Scene]:
    """Boxes of the given proportions, at fixed random places."""

    @functools.lru_cache(maxsize=64)
    def background(path: Path) -> Image.Image:
        photo = photos.flattened(photos.open_photo(path))
        photo.thumbnail(_LARGEST_BACKGROUND)
        return photo

    random, scenes = np.random.default_rng(0), []
    for index in range(count):
        path, sides = paths[index % len(paths)], np.array(box_sizes[index % len(box_sizes)])
        room = np.array(background(path).size)
        size = np.ceil(sides / sides.max() * room.min() * random.uniform(*_BOX_SHARES)).astype(int)
        corner = random.integers(room - size, endpoint=True)
        box = Box(*corner.tolist(), *(corner + size).tolist())
        scenes.append(Scene(functools.partial(background, path), box))
    return scenes


def with_object_hidden(path: Path, box: Box) -> Scene:
    """A validation photo whose box is filled with a blur of what surrounds it."""

    def photo() -> Image.Image:
        image = photos.flattened(photos.open_photo(path))
        hole = box.grown(2).clipped(image.size)
        around = hole.grown(max(box.size) // 8 + 1).clipped(image.size)
        patch, within = image.crop(around), hole.moved(-around.left, -around.top)
        outside = np.ones(patch.size[::-1], bool)
        outside[within.slices] = False
        colour = np.asarray(patch)[outside].mean(axis=0) if outside.any() else photos.MID_GREY
        patch.paste(tuple(int(value) for value in colour), within)
        image.paste(patch.filter(ImageFilter.BoxBlur(max(box.size) / 8)).crop(within), hole)
        return image

    return Scene(photo, box)
