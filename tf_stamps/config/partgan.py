"""The settings of PartGAN."""

import dataclasses
from typing import Annotated, Literal

import msgspec

from tf_stamps.config.common import Budget, Count, Optimizer, Pixels, Weight, Widths

MAX_PARTS = 12
SHAPE_CHANNELS = 16


@dataclasses.dataclass(frozen=True)
class PartGanConfig:
    """What all of its stages share."""

    networks: Literal["compact", "paper"] = "compact"
    feature_weights: Literal["pretrained", "random"] = "pretrained"  # compact networks only
    size: Count = 128
    window: Annotated[float, msgspec.Meta(ge=1, le=4)] = 1.25  # times the box's longer side
    latent_width: Count = 32
    background_codes: Count = 12
    shape_codes: Count = 6
    textures_per_shape: Count = 10
    mlp_width: Count = 128  # compact networks only
    background_widths: Widths = (32, 32, 32)
    # From 4 px upwards: the paper's end at full size, the compact ones at a quarter or a half.
    shape_widths: Widths = (128, 96, 64, 32)
    texture_widths: Widths = (128, 128, 96, 64, 32)  # compact networks only

    def __post_init__(self) -> None:
        drawn = {
            "background_widths": self.size if self.is_guided else 2 << len(self.background_widths),
            "shape_widths": (16 if self.is_guided else 4) << len(self.shape_widths) - 1,
            "texture_widths": 4 << len(self.texture_widths) if self.is_guided else self.size,
        }
        for key, size in drawn.items():
            if size != self.size:
                raise ValueError(f"partgan.{key} draws {size} px and not {self.size}")
        if self.is_guided and self.latent_width % 16:
            raise ValueError("partgan.latent_width must be a multiple of 16, to fill a 4 px grid")
        if self.size < (32 if self.is_guided else 64):
            raise ValueError(f"partgan.size {self.size} is too small for these networks")

    @property
    def is_guided(self) -> bool:
        """Whether real photos have shape features and codes, made from frozen features."""
        return self.networks == "compact"

    @property
    def feature_size(self) -> int:
        return self.size // 2 if self.is_guided else self.size

    @property
    def texture_codes(self) -> int:
        return self.shape_codes * self.textures_per_shape

    @property
    def code_counts(self) -> tuple[int, int, int]:
        return self.background_codes, self.shape_codes, self.texture_codes


@dataclasses.dataclass(frozen=True)
class ShapeWeights:
    adversarial: Weight = 1
    shape_code: Weight = 0.1
    r1: Weight = 2


@dataclasses.dataclass(frozen=True)
class ShapeConfig:
    """Compact networks only."""

    discriminator_widths: Widths = (32, 48, 96, 128)
    batch_size: Count = 16
    weights: ShapeWeights = ShapeWeights()
    optimizer: Optimizer = Optimizer(1.5e-3, 1.5e-3, beta_1=0.0)
    budget: Budget = Budget(20, "minutes")


@dataclasses.dataclass(frozen=True)
class SceneWeights:
    """Eq. 1 to 4 of the supplement, then what guides add."""

    background: Weight = 1
    shape_code: Weight = 1  # paper networks only
    adversarial: Weight = 1
    texture_code: Weight = 0.1
    feature_matching: Weight = 10
    image_reconstruction: Weight = 5
    background_colour: Weight = 5


@dataclasses.dataclass(frozen=True)
class SceneConfig:
    background_discriminator_width: Count = 16
    shape_discriminator_width: Count = 32  # paper networks only; D_t has twice as many
    discriminator_widths: tuple[Count, Count, Count, Count] = (16, 32, 64, 96)  # compact only
    jitter: Pixels = 4  # how far pictures are moved before they are judged
    batch_size: Count = 4
    weights: SceneWeights = SceneWeights()
    optimizer: Optimizer = Optimizer(1e-3, 1.5e-3, beta_1=0.5)
    budget: Budget = Budget(35, "minutes")


@dataclasses.dataclass(frozen=True)
class EncodersConfig:
    width: Count = 24
    batch_size: Count = 8
    optimizer: Optimizer = Optimizer(2e-3, 2e-3, beta_1=0.9, decay_from=0.3, average_half_life=50)
    budget: Budget = Budget(12, "minutes")


@dataclasses.dataclass(frozen=True)
class PartWeights:
    """A weight of 0 switches a loss off."""

    merge: Weight = 2
    concentration: Weight = 1
    partition: Weight = 1
    balance: Weight = 1
    reconstruction: Weight = 8


@dataclasses.dataclass(frozen=True)
class PartsConfig:
    count: Annotated[int, msgspec.Meta(ge=2, le=MAX_PARTS)] = 5
    size: Count = 32  # at which the U-Nets work
    widths: Widths = (16, 32, 64)
    batch_size: Count = 16
    weights: PartWeights = PartWeights()
    optimizer: Optimizer = Optimizer(2e-3, 2e-3, beta_1=0.9, average_half_life=50)
    budget: Budget = Budget(3, "minutes")

    def __post_init__(self) -> None:
        if self.size % 2 ** (len(self.widths) - 1):
            raise ValueError(f"{len(self.widths)} widths cannot halve a size of {self.size}")
