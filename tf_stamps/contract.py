"""What an exported model offers: its signatures, their tensor names, and its description."""

import hashlib
import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import msgspec
import numpy as np

from tf_stamps.config.stamps import Framing
from tf_stamps.errors import StampError
from tf_stamps.geometry import Box

FORMAT_VERSION = 1
MAX_BATCH = 16  # the most examples that a client sends at once; the batching config agrees

DESCRIBE, MASK = "describe", "mask"
DESCRIPTION, SHAPE, PIXELS = "description", "shape", "pixels"  # each signature's one output

Tensors = dict[str, np.ndarray]
_KEPT_BOXES = 256


def texture_signature(size: int) -> str:
    return f"texture_{size}"


class DescribeInputs(NamedTuple):
    dummy: Any  # int32 [batch]


def describe_request() -> Tensors:
    return DescribeInputs(np.zeros(1, np.int32))._asdict()


class MaskInputs(NamedTuple):
    photo: Any  # uint8 [batch, context_size, context_size, 3]
    box: Any  # float32 [batch, 4]: left, top, right, bottom as shares of the frame
    latent: Any  # float32 [batch, shape_latent_width]


class TextureInputs(NamedTuple):
    photo: Any  # uint8 [batch, size, size, 3]
    mask: Any  # uint8 [batch, size, size, 1]
    latent: Any  # float32 [batch, texture_latent_width]
    noise_seed: Any  # int64 [batch]


class Placement(NamedTuple):
    """A training box, in terms that carry over to a photo of any size."""

    centre_x: float  # as shares of the photo
    centre_y: float
    size: float  # the square root of the share of the photo that the box covers
    aspect: float  # width over height


class BoxStatistics(msgspec.Struct):
    aspect_range: tuple[float, float]
    placements: list[Placement]

    @classmethod
    def of(cls, boxes: Sequence[tuple[Box, tuple[int, int]]]) -> "BoxStatistics":
        """From each box with its photo's size."""
        placements = []
        for box, (width, height) in boxes:
            centre = (box.left + box.right) / 2 / width, (box.top + box.bottom) / 2 / height
            size = math.sqrt(math.prod(box.size) / (width * height))
            values = (*centre, size, box.size[0] / box.size[1])
            placements.append(Placement(*(round(value, 4) for value in values)))
        aspects = [placement.aspect for placement in placements]
        return cls((min(aspects), max(aspects)), placements[:_KEPT_BOXES])


class Described(msgspec.Struct, kw_only=True):
    """What the `describe` signature of any export says, as JSON."""

    # After the class's name, in the model's. Class names are in lower case, so none ends like this.
    SUFFIX: ClassVar[str] = ""
    NOUN: ClassVar[str] = "class"
    COMMAND: ClassVar[str] = "tf-stamps train"  # that makes one

    class_name: str
    training: dict[str, Any]  # for people, and for --init: each stage's config and effort
    format_version: int = FORMAT_VERSION

    def digest(self) -> str:
        """Tells apart models that share a class name and a version number."""
        effort = {stage: facts["spent"] for stage, facts in self.training.items()}
        return hashlib.sha256(msgspec.json.encode([effort, *self._data()])).hexdigest()[:16]

    def _data(self) -> list[Any]:
        return []

    @classmethod
    def parse(cls, text: bytes, source: str) -> Self:
        try:
            content = msgspec.json.decode(text, type=dict[str, Any])
            if content.get("format_version", 0) > FORMAT_VERSION:
                raise StampError(f"{source} is from a newer tf-stamps. Upgrade to use it.")
            return msgspec.convert(content, cls)
        except msgspec.DecodeError as error:
            raise StampError(f"{source} is not a tf-stamps model: {error}.") from error


class Description(Described):
    """Of a stamp class."""

    framing: Framing
    texture_sizes: list[int]
    shape_latent_width: int
    texture_latent_width: int
    shape_edge_width: float  # shape pixels over which the shape rises by 1 at its edge
    boxes: BoxStatistics

    def _data(self) -> list[Any]:
        return [self.boxes]


Kind = TypeVar("Kind", bound=Described, covariant=True)


def latent_of_seed(use: str, seed: int, width: int) -> np.ndarray:
    """Unit Gaussians that any language can reproduce, and that no library version can change."""
    stream = hashlib.shake_256(f"{use}:{seed}".encode()).digest(4 * width)
    shares = (np.frombuffer(stream, ">u4") + 0.5) / 2**32
    return np.array([NormalDist().inv_cdf(share) for share in shares], np.float32)
