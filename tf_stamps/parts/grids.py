"""Series of looks that change one factor at a time."""

from dataclasses import replace
from typing import Any

from tf_stamps.errors import StampError
from tf_stamps.parts.partgan import Look, Reference, Source
from tf_stamps.stamping.seeds import MAX_SEED, Blend

Factor = str | int  # a field of a look, or a part's number

_STRIDE = 1009  # a prime, so it visits every code; it also leaps past a shape's like textures


def can_vary(look: Look, factor: Factor) -> bool:
    fixing = {"shape": [look.shape, look.pose]}.get(str(factor), [_value(look, factor)])
    return isinstance(factor, int) or not any(isinstance(x, Reference) for x in fixing)


def row(look: Look, factor: Factor, columns: int) -> list[Look]:
    """The look, and then others that differ from it in this factor alone."""
    return [look, *(_with(look, factor, _stepped(look, factor, n)) for n in range(1, columns))]


def tour(look: Look, factors: list[Factor], frames: int) -> list[Look]:
    """Each factor in turn moves smoothly to a new value, in `frames` steps."""
    looks = []
    for factor in factors:
        start, end = _value(look, factor), _stepped(look, factor, 1)
        if not isinstance(start, int):
            raise StampError(f"A GIF cannot start part {factor} from a photo. Give it a seed.")
        looks += [_with(look, factor, Blend(start, end, step / frames)) for step in range(frames)]
        look = _with(look, factor, end)
    return [*looks, look]


def _value(look: Look, factor: Factor) -> Source:
    return (
        look.parts.get(factor, look.texture) if isinstance(factor, int) else getattr(look, factor)
    )


def _stepped(look: Look, factor: Factor, steps: int) -> int:
    if not can_vary(look, factor):
        raise StampError(f"A photo fixes the {factor}. Vary another factor, or give a seed.")
    start = _value(look, factor)
    return ((start if isinstance(start, int) else 0) + _STRIDE * steps) % MAX_SEED


def _with(look: Look, factor: Factor, value: Source) -> Look:
    if isinstance(factor, int):
        return replace(look, parts={**look.parts, factor: value})
    changes: dict[str, Any] = {factor: value}
    return replace(look, **changes)
