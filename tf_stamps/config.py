"""Every training setting, with its default: the laptop recipe. TOML files override them."""

import dataclasses
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec

from tf_stamps.errors import StampError

Count = Annotated[int, msgspec.Meta(gt=0)]
Pixels = Annotated[int, msgspec.Meta(ge=0)]
Weight = Annotated[float, msgspec.Meta(ge=0, le=1e9)]
Positive = Annotated[float, msgspec.Meta(gt=0, le=1e9)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Fraction = Annotated[float, msgspec.Meta(ge=0, lt=1)]
Widths = Annotated[tuple[Count, ...], msgspec.Meta(min_length=2)]
Stage = Literal["mask", "texture"]
STAGES: tuple[Stage, ...] = ("mask", "texture")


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
class Budget:
    amount: Positive
    unit: Literal["minutes", "steps", "epochs"]


@dataclasses.dataclass(frozen=True)
class Optimizer:
    generator_rate: Positive
    discriminator_rate: Positive
    beta_1: Fraction
    beta_2: Fraction = 0.99
    decay_from: Fraction = 0.6  # the share of the budget after which the rates fall to zero
    average_half_life: Weight = 300  # in steps; it ramps up to this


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
    latent_reconstruction: Weight = 0.5
    kl: Weight = 0.02
    feature_matching: Weight = 10
    perceptual: Weight = 1
    image_reconstruction: Weight = 5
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
    jitter: Pixels = 4  # how far pictures are moved before they are judged
    matching_size: Pixels = 4  # cells that Eq. 5 averages features over; 0 for none
    perceptual_size: Count = 32
    reconstruction_size: Count = 16  # low, so that L1 sets the colours and does not blur
    batch_size: Count = 4
    # "alternate" examples encode their real object; "paired" shows each photo in both roles.
    latents: Literal["sampled", "alternate", "paired"] = "alternate"
    weights: TextureWeights = TextureWeights()
    optimizer: Optimizer = Optimizer(1e-3, 1.5e-3, beta_1=0.5)
    budget: Budget = Budget(14, "minutes")

    @property
    def uses_vgg(self) -> bool:
        return self.weights.perceptual > 0 and self.latents != "sampled"


@dataclasses.dataclass(frozen=True)
class Config:
    seed: Annotated[int, msgspec.Meta(ge=0, lt=2**31)] = 0
    filters: Filters = Filters()
    framing: Framing = Framing()
    augmentation: Augmentation = Augmentation()
    mask: MaskConfig = MaskConfig()
    texture: TextureConfig = TextureConfig()

    def __post_init__(self) -> None:
        if self.texture.latents != "sampled" and self.texture.batch_size % 2:
            raise ValueError("texture.batch_size must be even: half of a batch is encoded")
        # Compact generators double 4 px once for each width; the paper's halve, then double.
        for stage, size in zip(STAGES, (self.framing.shape_size, self.framing.size), strict=True):
            levels = len(self.stage(stage).generator_widths)
            compact = self.stage(stage).networks == "compact"
            if size != 4 * 2**levels if compact else size % 2**levels:
                raise ValueError(f"{levels} {stage}.generator_widths cannot draw {size} px")
        if self.texture.networks == "compact" and (
            len(self.texture.discriminator_widths) != 4 or self.framing.size < 32
        ):
            raise ValueError("compact texture networks need four discriminator_widths and 32 px")
        if self.framing.kind == "object" and self.framing.context_size % 4:
            raise ValueError("framing.context_size must be a multiple of 4")
        if (self.mask.networks == "paper") != (self.framing.kind == "photo"):
            raise ValueError('mask.networks "paper" and framing.kind "photo" go together')
        if self.augmentation.shift > self.augmentation.spare:
            raise ValueError("augmentation.shift cannot exceed augmentation.spare")

    @property
    def has_detail(self) -> bool:
        is_compact = self.texture.networks == "compact" and self.framing.kind == "object"
        return is_compact and self.texture.detail_width > 0

    def stage(self, stage: Stage) -> MaskConfig | TextureConfig:
        return self.mask if stage == "mask" else self.texture

    def examples_per_photo(self, stage: Stage) -> int:
        return 2 if stage == "texture" and self.texture.latents == "paired" else 1


Section = TypeVar("Section")


def overridden(base: Section, changes: dict[str, Any], source: str) -> Section:
    """A checked copy of `base` with nested `changes`; `source` names them in errors."""
    try:
        return msgspec.convert(_merged(msgspec.to_builtins(base), changes), type(base))
    except (msgspec.ValidationError, ValueError) as error:
        raise StampError(f"{source}: {str(error).replace('`$.', '`')}.") from error


def load_config(path: Path | None) -> Config:
    if path is None:
        return Config()
    try:
        changes = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise StampError(f"{path} is not TOML in UTF-8: {error}.") from error
    return overridden(Config(), changes, str(path))


def _merged(base: dict[str, Any], changes: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        if key not in base:
            raise ValueError(f"unknown key `{prefix}{key}`; the keys there are {', '.join(base)}")
        nested = isinstance(base[key], dict) and isinstance(value, dict)
        merged[key] = _merged(base[key], value, f"{prefix}{key}.") if nested else value
    return merged
