"""From the seeds that users give to the latents that models take."""

import math
import numbers
import secrets
from typing import NamedTuple

import numpy as np

from tf_stamps.contract import latent_of_seed
from tf_stamps.errors import StampError

MAX_SEED = 2**63 - 1
MAX_VARIETY = 2.0


class Blend(NamedTuple):
    """A point between two seeds: `first` at amount 0 and `second` at amount 1."""

    first: int
    second: int
    amount: float


Seed = int | Blend


def checked_seed(seed: Seed | None) -> Seed:
    """The seed, or for None a random one that is short enough to type again."""
    if seed is None:
        return secrets.randbelow(1_000_000)
    if not isinstance(seed, Blend):
        return _whole(seed)
    if not 0 <= seed.amount <= 1:
        raise StampError(f"A blend's amount must be from 0 to 1, not {seed.amount}.")
    return Blend(_whole(seed.first), _whole(seed.second), seed.amount)


def latent(use: str, seed: Seed, width: int, variety: float) -> np.ndarray:
    if not 0 <= variety <= MAX_VARIETY:
        raise StampError(f"Variety must be from 0 to {MAX_VARIETY:g}, not {variety}.")
    if not isinstance(seed, Blend) or seed.first == seed.second or seed.amount in (0, 1):
        return latent_of_seed(use, nearest(seed), width) * np.float32(variety)
    # Along an arc, since the middle of a straight line is closer to zero than any real draw.
    first, second = (latent(use, end, width, variety) for end in (seed.first, seed.second))
    return first * math.cos(seed.amount * math.pi / 2) + second * math.sin(
        seed.amount * math.pi / 2
    )


def nearest(seed: Seed) -> int:
    if isinstance(seed, Blend):
        return seed.first if seed.amount <= 0.5 else seed.second
    return seed


def _whole(seed: object) -> int:
    if not (isinstance(seed, numbers.Integral) and 0 <= int(seed) <= MAX_SEED):
        raise StampError(f"A seed must be a whole number from 0 to 2**63 - 1, not {seed!r}.")
    return int(seed)
