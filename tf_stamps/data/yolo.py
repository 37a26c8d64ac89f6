"""YOLO segmentation sets: one text file of polygons under `labels` for each photo."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml

from tf_stamps.data.annotations import (
    MAX_ANNOTATION_BYTES,
    Annotation,
    Catalogue,
    OnlyABox,
    PhotoLayout,
    Unusable,
)
from tf_stamps.data.coco_outlines import draw_polygons, rectangle
from tf_stamps.data.folders import Pairing, is_held_out
from tf_stamps.errors import StampError
from tf_stamps.photos import is_hidden


@dataclass(frozen=True, slots=True)
class _Polygon:
    numbers: str  # shares of the upright photo, which is how YOLO's own loader reads them
    is_polygon = True

    def stamp(self) -> object:
        return self

    def draw(self, photo: PhotoLayout) -> np.ndarray:
        try:
            ring = [float(number) for number in self.numbers.split()]
        except ValueError as error:
            raise Unusable("malformed segmentation") from error
        if len(ring) == 4:
            x, y, width, height = ring
            box = rectangle(x - width / 2, y - height / 2, width, height)
            raise OnlyABox(draw_polygons([box], (1, 1), photo.size))
        return draw_polygons([ring], (1, 1), photo.size)


def read_yolo(root: Path, pictures: list[Path]) -> Catalogue:
    """Empty if `root` holds no labels."""
    pairing = Pairing(root, pictures)
    labels = [
        path
        for path in sorted(root.rglob("*.txt"))
        if pairing.is_in(path, "labels")
        and path.name != "classes.txt"
        and not is_hidden(path.relative_to(root))
    ]
    if not labels:
        return {}
    names = _class_names(root)
    catalogue: Catalogue = {name: [] for name in names.values()}
    for path in labels:
        photo, held_out = pairing.photo_for(path, "labels"), is_held_out(path, root)
        for line in filter(str.strip, _text(path).splitlines()):
            number, *rest = line.split(maxsplit=1)
            name = names.get(number.removesuffix(".0"), number)
            annotation = Annotation(photo, held_out, _Polygon("".join(rest)))
            catalogue.setdefault(name, []).append(annotation)
    return catalogue


def _class_names(root: Path) -> dict[str, str]:
    """By class number. Without a list of names, the numbers are the names."""
    names: object = []
    for path in [*root.glob("classes.txt"), *root.glob("labels/classes.txt")]:
        names = _text(path).splitlines()
    for path in sorted(root.glob("[!.]*.y*ml")):
        try:
            # The base loader keeps a class named "no" or "1.0" as text.
            content = yaml.load(_text(path), yaml.BaseLoader)
        except yaml.YAMLError as error:
            raise StampError(f"{path} is not valid YAML: {error}") from error
        names = content.get("names", names) if isinstance(content, dict) else names
    numbered = names.items() if isinstance(names, dict) else enumerate(names)  # type: ignore[arg-type]
    return {str(number): str(name).strip() for number, name in numbered if name}


def _text(path: Path) -> str:
    if path.stat().st_size > MAX_ANNOTATION_BYTES:
        raise StampError(f"{path} is above the limit of {MAX_ANNOTATION_BYTES >> 30} GB.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise StampError(f"{path} is not text in UTF-8. Save it as UTF-8.") from error
