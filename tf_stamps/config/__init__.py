"""Every training setting, with its default: the laptop recipe. TOML files override them."""

import dataclasses
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec

from tf_stamps.config.common import Budget
from tf_stamps.config.partgan import (
    EncodersConfig,
    PartGanConfig,
    PartsConfig,
    PartWeights,
    SceneConfig,
    ShapeConfig,
)
from tf_stamps.config.stamps import Augmentation, Filters, Framing, MaskConfig, TextureConfig
from tf_stamps.errors import StampError

Stage = Literal["mask", "texture", "stamp_parts", "shape", "scene", "encoders", "parts"]
STAGES: tuple[Stage, ...] = ("mask", "texture")  # what a stamp class needs
PARTGAN_STAGES: tuple[Stage, ...] = ("shape", "scene", "encoders", "parts")


def family(stage: Stage) -> tuple[Stage, ...]:
    """The stages that are exported together."""
    return next((group for group in (STAGES, PARTGAN_STAGES) if stage in group), (stage,))


@dataclasses.dataclass(frozen=True)
class Config:
    seed: Annotated[int, msgspec.Meta(ge=0, lt=2**31)] = 0
    filters: Filters = Filters()
    framing: Framing = Framing()
    augmentation: Augmentation = Augmentation()
    mask: MaskConfig = MaskConfig()
    texture: TextureConfig = TextureConfig()
    stamp_parts: PartsConfig = PartsConfig(
        count=4,
        weights=PartWeights(concentration=3, reconstruction=2),
        budget=Budget(1000, "steps"),
    )
    partgan: PartGanConfig = PartGanConfig()
    shape: ShapeConfig = ShapeConfig()
    scene: SceneConfig = SceneConfig()
    encoders: EncodersConfig = EncodersConfig()
    parts: PartsConfig = PartsConfig()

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
        if self.partgan.is_guided and self.scene.batch_size % 2:
            raise ValueError("scene.batch_size must be even: half of a batch is reconstructed")
        if self.augmentation.shift > self.augmentation.spare:
            raise ValueError("augmentation.shift cannot exceed augmentation.spare")

    @property
    def has_detail(self) -> bool:
        is_compact = self.texture.networks == "compact" and self.framing.kind == "object"
        return is_compact and self.texture.detail_width > 0

    @property
    def partgan_stages(self) -> tuple[Stage, ...]:
        """Without guides, the shapes are learnt along with the scene."""
        return PARTGAN_STAGES if self.partgan.is_guided else PARTGAN_STAGES[1:]

    def sources(self, stage: Stage) -> tuple[Stage, ...]:
        """The earlier stages whose generators make this one's examples."""
        return self.partgan_stages[:-2] if stage in ("encoders", "parts") else ()

    def stage(self, stage: Stage) -> Any:
        """The stage's section, which has at least a batch size, an optimizer and a budget."""
        return getattr(self, stage)

    def examples_per_photo(self, stage: Stage) -> int:
        return 2 if stage == "texture" and self.texture.latents == "paired" else 1


Section = TypeVar("Section")


def overridden(base: Section, changes: dict[str, Any], source: str) -> Section:
    """A checked copy of `base` with nested `changes`; `source` names them in errors."""
    try:
        return msgspec.convert(_merged(msgspec.to_builtins(base), changes), type(base))
    except (msgspec.ValidationError, ValueError) as error:
        raise StampError(f"{source}: {str(error).replace('`$.', '`')}.") from error


def load_config(path: Path | None, base: Config | None = None) -> Config:
    base = base or Config()
    if path is None:
        return base
    try:
        changes = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise StampError(f"{path} is not TOML in UTF-8: {error}.") from error
    return overridden(base, changes, str(path))


def _merged(base: dict[str, Any], changes: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        if key not in base:
            raise ValueError(f"unknown key `{prefix}{key}`; the keys there are {', '.join(base)}")
        nested = isinstance(base[key], dict) and isinstance(value, dict)
        merged[key] = _merged(base[key], value, f"{prefix}{key}.") if nested else value
    return merged
