"""Draw new objects into photos. See `Stamper`, and `PartGan` for parts."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tf_stamps.errors import StampError, UnusualBoxWarning
    from tf_stamps.parts.partgan import Look, PartGan
    from tf_stamps.stamping.results import Result
    from tf_stamps.stamping.seeds import Blend
    from tf_stamps.stamping.stamper import Stamper

__all__ = ["Blend", "Look", "PartGan", "Result", "StampError", "Stamper", "UnusualBoxWarning"]

# Imported on first use, so that `--help` does not wait for NumPy and SciPy.
_HOMES = {
    "Blend": "stamping.seeds",
    "Look": "parts.partgan",
    "PartGan": "parts.partgan",
    "Result": "stamping.results",
    "StampError": "errors",
    "Stamper": "stamping.stamper",
    "UnusualBoxWarning": "errors",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
