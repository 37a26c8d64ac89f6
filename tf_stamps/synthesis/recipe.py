"""What decides a synthetic data set, and the plan of each of its pictures."""

import math
import random
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import msgspec

from tf_stamps.contract import Placement
from tf_stamps.geometry import Box

FORMAT_VERSION = 1
_SIZE_JITTER, _PLACE_JITTER = 0.15, 0.08
_PLACING_ATTEMPTS, _MOST_OVERLAP = 12, 0.3
_EDGE_MARGIN = 2  # so that no object looks cut off


class Recipe(msgspec.Struct, frozen=True):
    """Picture number n is a function of this alone, which is what makes sets resume and shard."""

    models: dict[str, str]  # each class's model digest, in the order of the category ids
    backgrounds: str  # a digest
    seed: int
    objects: tuple[int, int]
    size: tuple[float, float] | None  # the box's longer side over the photo's shorter one
    region: tuple[float, float, float, float] | None  # where centres fall, as shares of the photo
    variety: float
    labels: Literal["coco", "yolo"]
    image_format: Literal["jpg", "png"]
    format_version: int = FORMAT_VERSION


class PlannedObject(NamedTuple):
    class_name: str
    box: Box
    shape_seed: int
    texture_seed: int


class Planner:
    """Uses only `Random.random`, the one method whose numbers Python keeps across versions."""

    def __init__(self, recipe: Recipe, index: int) -> None:
        self._recipe, self._random = recipe, random.Random(f"{recipe.seed}:{index}").random

    def pick(self, count: int) -> int:
        return int(self._random() * count)

    def objects(
        self, placements: Mapping[str, Sequence[Placement]], photo_size: tuple[int, int]
    ) -> list[PlannedObject]:
        """From the back to the front: what stands lower in the picture is nearer."""
        (fewest, most), names = self._recipe.objects, list(self._recipe.models)
        planned: list[PlannedObject] = []
        for _ in range(fewest + self.pick(most - fewest + 1)):
            name = names[self.pick(len(names))]
            boxes = [self._box(placements[name], photo_size) for _ in range(_PLACING_ATTEMPTS)]
            box = min(boxes, key=lambda box: max(_MOST_OVERLAP, _overlap(box, planned)))
            planned.append(PlannedObject(name, box, self.pick(2**48), self.pick(2**48)))
        return sorted(planned, key=lambda planned_object: planned_object.box.bottom)

    def _between(self, low: float, high: float) -> float:
        return low + (high - low) * self._random()

    def _box(self, placements: Sequence[Placement], photo_size: tuple[int, int]) -> Box:
        like = placements[self.pick(len(placements))]
        sides = math.sqrt(like.aspect), 1 / math.sqrt(like.aspect)
        if self._recipe.size is None:
            jitter = 1 + self._between(-_SIZE_JITTER, _SIZE_JITTER)
            scale = like.size * jitter * math.sqrt(math.prod(photo_size))
        else:
            scale = self._between(*self._recipe.size) * min(photo_size) / max(sides)
        room = [max(1, limit - 2 * _EDGE_MARGIN) for limit in photo_size]
        scale = min(scale, room[0] / sides[0], room[1] / sides[1])

        corner, size = [], [max(1, int(scale * side)) for side in sides]
        for axis, usual in enumerate((like.centre_x, like.centre_y)):
            region = self._recipe.region
            span = region[axis::2] if region else (usual - _PLACE_JITTER, usual + _PLACE_JITTER)
            start = round(self._between(*span) * photo_size[axis] - size[axis] / 2)
            margin = (photo_size[axis] - room[axis]) // 2
            corner.append(min(max(start, margin), margin + room[axis] - size[axis]))
        return Box(corner[0], corner[1], corner[0] + size[0], corner[1] + size[1])


def _overlap(box: Box, others: Sequence[PlannedObject]) -> float:
    """The largest share of the smaller of two boxes that they have in common."""
    shares = [0.0]
    for other in others:
        common = box.moved(-other.box.left, -other.box.top).clipped(other.box.size).size
        smaller = min(math.prod(box.size), math.prod(other.box.size))
        shares.append(max(common[0], 0) * max(common[1], 0) / smaller)
    return max(shares)
