"""Making one labelled picture."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PIL import Image

from tf_stamps.data.annotations import Unusable
from tf_stamps.errors import StampError
from tf_stamps.stamping.pipeline import Job
from tf_stamps.stamping.results import Result, composite
from tf_stamps.stamping.stamper import Stamper
from tf_stamps.synthesis.backgrounds import Backgrounds, Label
from tf_stamps.synthesis.recipe import Planner, Recipe


class PictureMaker:
    def __init__(
        self, recipe: Recipe, backgrounds: Backgrounds, stampers: Mapping[str, Stamper]
    ) -> None:
        self._recipe, self._backgrounds, self._stampers = recipe, backgrounds, stampers
        self._placements = {name: s.description.boxes.placements for name, s in stampers.items()}
        self.skipped: dict[Path, str] = {}  # backgrounds, with the reason

    def make(self, index: int) -> tuple[Image.Image, list[Label]]:
        planner = Planner(self._recipe, index)
        photo, labels = self._background(planner.pick(len(self._backgrounds.paths)))
        stamps = []
        # One object a call: its pixels then cannot depend on what shares its batch.
        for name, box, *seeds in planner.objects(self._placements, photo.size):
            job = Job(photo, box, seeds[0], seeds[1], self._recipe.variety)
            stamps.append((name, self._stampers[name].run([job])[0]))
        for _, stamp in stamps:
            composite(photo, stamp.cutout, stamp.box)
        return photo, visible_labels(labels, stamps, photo.size)

    def _background(self, first_choice: int) -> tuple[Image.Image, list[Label]]:
        paths = self._backgrounds.paths
        for offset in range(len(paths)):
            index = (first_choice + offset) % len(paths)
            try:
                if paths[index] not in self.skipped:
                    return self._backgrounds.read(index)
            except Unusable as reason:
                self.skipped[paths[index]] = str(reason)
        raise StampError(f"No background is usable ({', '.join(set(self.skipped.values()))}).")


def visible_labels(
    behind: list[Label], stamps: list[tuple[str, Result]], size: tuple[int, int]
) -> list[Label]:
    """Each object keeps the pixels whose colour is at least half its own."""
    uncovered = np.ones(size[::-1], np.float32)
    labels = []
    for name, stamp in reversed(stamps):
        alpha = np.asarray(stamp.cutout.getchannel("A"), np.float32) / 255
        pixels = np.zeros(uncovered.shape, bool)
        pixels[stamp.box.slices] = alpha * uncovered[stamp.box.slices] >= 0.5
        uncovered[stamp.box.slices] *= 1 - alpha
        labels.append(Label(name, pixels))
    labels += [label._replace(pixels=label.pixels & (uncovered >= 0.5)) for label in behind[::-1]]
    return [label for label in reversed(labels) if label.pixels.any()]
