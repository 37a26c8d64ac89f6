"""The kinds of value that settings have, and the settings that every stage has."""

import dataclasses
from typing import Annotated, Literal

import msgspec

Count = Annotated[int, msgspec.Meta(gt=0)]
Pixels = Annotated[int, msgspec.Meta(ge=0)]
Weight = Annotated[float, msgspec.Meta(ge=0, le=1e9)]
Positive = Annotated[float, msgspec.Meta(gt=0, le=1e9)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Fraction = Annotated[float, msgspec.Meta(ge=0, lt=1)]
Widths = Annotated[tuple[Count, ...], msgspec.Meta(min_length=2)]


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
    kind: Literal["adam", "muon"] = "adam"
