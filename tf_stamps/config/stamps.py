"""The settings of *Generating Object Stamps*."""

import dataclasses
from typing import Annotated, Literal

import msgspec

from tf_stamps.config.common import (
    Budget,
    Count,
    Fraction,
    Optimizer,
    Pixels,
    Share,
    Weight,
    Widths,
)


@dataclasses.dataclass(frozen=True)
class Filters:
    """Which instances are fit to learn from."""

    min_area: Share = 0.01  # of the photo
    min_piece_share: Share = 0.95  # of the mask, held by its largest connected piece
    border: Literal["polygons", "all", "off"] = "polygons"  # outlines that must clear the band
    border_band: Pixels = 5  # other outlines need only stay off the outermost pixels


@dataclasses.dataclass(frozen=True)
class Framing:
    """What the networks see of a photo. Exports carry it, so that clients frame alike."""

    kind: Literal["object", "photo"] = "object"  # a square around the box, or all, squashed
    size: Count = 128
    window: Annotated[float, msgspec.Meta(ge=1, le=4)] = 1.15  # times the box's longer side
    hole_margin: Pixels = 3  # hidden around the mask, whose rim gives the object's colour away
    context_size: Count = 32  # of the photo that the mask generator sees
    shape_size: Count = 64
    shape_margin: Pixels = 3  # between the box and the edge of the shape's frame

    def __post_init__(self) -> None:
        if self.kind == "photo" and not self.size == self.context_size == self.shape_size:
            raise ValueError('kind "photo" needs size, context_size and shape_size to be equal')
        if 2 * self.shape_margin >= self.shape_size:
            raise ValueError("shape_margin leaves no room in shape_size")


@dataclasses.dataclass(frozen=True)
class Augmentation:
    spare: Pixels = 8  # kept on each side of the frame, for shifting and zooming
    shift: Pixels = 2
    zoom: Fraction = 0.07  # of each axis alone
    flip: bool = True
    brightness: Fraction = 0.25
    warp: Annotated[float, msgspec.Meta(ge=0, le=0.3)] = 0.04  # of a shape within its box


@dataclasses.dataclass(frozen=True)
class MaskWeights:
    """Eq. 4, and a gradient penalty that the paper does without."""

    adversarial: Weight = 1
    feature_matching: Weight = 1
    latent_reconstruction: Weight = 0.1
    r1: Weight = 1


@dataclasses.dataclass(frozen=True)
class TextureWeights:
    """Eq. 9, and the losses of the detail stage."""

    adversarial: Weight = 1
    latent_reconstruction: Weight = 0  # the discriminator is told the latent, which does its job
    kl: Weight = 0.02
    feature_matching: Weight = 3
    perceptual: Weight = 0.5
    image_reconstruction: Weight = 2
    detail_reconstruction: Weight = 20
    detail_adversarial: Weight = 1


@dataclasses.dataclass(frozen=True)
class MaskConfig:
    networks: Literal["compact", "paper"] = "compact"
    latent_width: Count = 24
    mlp_width: Count = 128
    generator_widths: Widths = (128, 96, 64, 32)
    residual_blocks: Count = 9  # paper networks only
    discriminator_widths: Widths = (24, 48, 96, 128)
    latent_from: Literal["styles", "shape"] = "styles"  # what Eq. 2 recovers the latent from
    discriminator_sees_background: bool = False
    batch_size: Count = 16
    weights: MaskWeights = MaskWeights()
    optimizer: Optimizer = Optimizer(1.5e-3, 1.5e-3, beta_1=0.0)
    budget: Budget = Budget(6, "minutes")


@dataclasses.dataclass(frozen=True)
class TextureConfig:
    networks: Literal["compact", "paper"] = "compact"
    latent_width: Count = 8
    mlp_width: Count = 128  # compact networks only
    generator_widths: Widths = (128, 128, 96, 64, 32)
    residual_blocks: Count = 9  # paper networks only
    noise: bool = True
    discriminator_widths: Widths = (16, 32, 64, 96)
    encoder_widths: Widths = (64, 128, 256, 512, 512, 512)  # paper networks only
    detail_width: Pixels = 24  # of the stage that doubles the size; compact networks only
    feature_weights: Literal["pretrained", "random"] = "pretrained"
    turn: Fraction = 0.3  # the most, in radians, that an object is turned in its window
    jitter: Pixels = 4  # how far pictures are moved, and slightly stretched, before they are judged
    # The most that they are enlarged; compact networks only.
    close_up: Annotated[float, msgspec.Meta(ge=1, le=4)] = 2.2
    matching_size: Pixels = 4  # cells that Eq. 5 averages features over; 0 for none
    perceptual_size: Count = 32
    reconstruction_size: Count = 16  # low, so that L1 sets the colours and does not blur
    batch_size: Count = 4
    # "alternate" examples encode their real object; "paired" shows each photo in both roles.
    latents: Literal["sampled", "alternate", "paired"] = "alternate"
    weights: TextureWeights = TextureWeights()
    optimizer: Optimizer = Optimizer(6e-4, 1e-3, beta_1=0.7, kind="muon")
    budget: Budget = Budget(14, "minutes")

    @property
    def uses_vgg(self) -> bool:
        return self.weights.perceptual > 0 and self.latents != "sampled"
