"""What a PartGAN export offers, and what the export of a stamp class's parts does."""

from typing import Any, ClassVar, NamedTuple

from tf_stamps.config.partgan import PartGanConfig, PartsConfig
from tf_stamps.config.stamps import Framing
from tf_stamps.contract import Described

BACKGROUND, SHAPE, OBJECT, ENCODE, PARTS = "background", "shape", "object", "encode", "parts"
SKETCH_INK, SKETCH_PAPER = 64, 224  # the greys in which the encoders know a filled outline


class DrawInputs(NamedTuple):
    """For `background` and `shape`. A code is one-hot, or any mix of codes."""

    latent: Any  # float32 [batch, latent_width]
    code: Any  # float32 [batch, background_codes or shape_codes]


class ObjectInputs(NamedTuple):
    feature: Any  # float32 [batch, feature_size, feature_size, 16]
    code: Any  # float32 [batch, texture_codes]
    noise_seed: Any  # int64 [batch]


class EncodeInputs(NamedTuple):
    photo: Any  # uint8 [batch, size, size, 3]


class PartsInputs(NamedTuple):
    mask: Any  # uint8 [batch, size, size, 1]


class Pixels(NamedTuple):
    pixels: Any  # uint8 [batch, size, size, 3]


class Feature(NamedTuple):
    feature: Any


class PartLogits(NamedTuple):
    parts: Any  # float32 [batch, any, any, part_count]; a pixel is of the part with the highest


class Painted(NamedTuple):
    pixels: Any
    mask: Any  # uint8 [batch, size, size, 1]
    parts: Any


class Encoded(NamedTuple):
    feature: Any
    background: Any  # the three codes
    shape: Any
    texture: Any


class PartGanDescription(Described):
    SUFFIX: ClassVar = ".PartGAN"
    NOUN: ClassVar = "PartGAN"
    COMMAND: ClassVar = "tf-stamps parts train"

    partgan: PartGanConfig
    part_count: int

    @property
    def framing(self) -> Framing:
        return Framing(size=self.partgan.size, window=self.partgan.window)


class PartsDescription(Described):
    SUFFIX: ClassVar = ".Parts"
    NOUN: ClassVar = "parts of"
    COMMAND: ClassVar = "tf-stamps parts discover"

    framing: Framing
    part_count: int


def stamp_parts_framing(config: PartsConfig) -> Framing:
    return Framing(size=2 * config.size)
