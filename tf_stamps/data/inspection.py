"""What a data set holds: counts for each class, and a sheet of masks on their photos."""

import itertools
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from tf_stamps.config.stamps import Filters
from tf_stamps.data.annotations import Catalogue
from tf_stamps.data.prepared import Entry, entry_of, held_out_photos
from tf_stamps.data.screening import Found, screen
from tf_stamps.geometry import Frame
from tf_stamps.sheets import contact_sheet

_CELL, _CELLS, _COLUMNS = 160, 48, 8
_TINT = np.array([255, 0, 200])


@dataclass
class Survey:
    entries: list[Entry] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    overlays: list[Image.Image] = field(default_factory=list)

    def counts(self) -> dict[str, Any]:
        held_out = held_out_photos(self.entries, None)
        validation = sum(entry.photo in held_out for entry in self.entries)
        return {
            "instances": len(self.entries) + self.dropped.total(),
            "usable": len(self.entries),
            "training": len(self.entries) - validation,
            "validation": validation,
            "dropped": dict(sorted(self.dropped.items())),
        }


def survey(catalogue: Catalogue, filters: Filters) -> dict[str, Survey]:
    surveys = {name: Survey() for name in sorted(catalogue)}
    for name, found in surveys.items():

        def look(instance: Found, found: Survey = found) -> tuple[Entry, Image.Image | None]:
            return entry_of(instance), _overlay(instance) if len(found.entries) < _CELLS else None

        for entry, overlay in screen(catalogue[name], filters, look, found.dropped):
            found.entries.append(entry)
            found.overlays += [overlay] if overlay and len(found.overlays) < _CELLS else []
    return surveys


def overview(surveys: dict[str, Survey]) -> Image.Image | None:
    """Every class gets a cell before any gets a second."""
    for name, found in surveys.items():
        for overlay in found.overlays:
            ImageDraw.Draw(overlay).text((4, 2), name[:28], stroke_width=2, stroke_fill="black")
    rounds = itertools.zip_longest(*(found.overlays for found in surveys.values()))
    cells = [cell for cells in rounds for cell in cells if cell][: max(_CELLS, len(surveys))]
    return contact_sheet(cells, min(_COLUMNS, len(cells))) if cells else None


def _overlay(found: Found) -> Image.Image:
    box, mask = found.instance
    frame = Frame.centred(box, 1.3 * max(box.size), 1.3 * max(box.size))
    inside = frame.cut_mask(mask, box, _CELL) >= 128
    strength = (0.2 * inside + 0.8 * (inside & ~ndimage.binary_erosion(inside)))[..., None]
    pixels = frame.cut_photo(found.photo, _CELL) * (1 - strength) + _TINT * strength
    return Image.fromarray(pixels.astype(np.uint8))
