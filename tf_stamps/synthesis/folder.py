"""A synthetic data set on disk.

A picture counts as made once its label file exists: `labels/` for YOLO, and `records/` for COCO,
from which `annotations.json` is put together. So shards merge by copying their folders into one.
"""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
import yaml
from PIL import Image

from tf_stamps import files, photos
from tf_stamps.errors import StampError
from tf_stamps.names import canonical
from tf_stamps.sheets import contact_sheet
from tf_stamps.synthesis.backgrounds import Label
from tf_stamps.synthesis.labels import coco_annotation, yolo_line
from tf_stamps.synthesis.recipe import Recipe

_SHEET_PICTURES, _SHEET_CELL = 20, (320, 240)


class DataSetFolder:
    def __init__(self, root: Path, recipe: Recipe, background_classes: Sequence[str]) -> None:
        self.root, self._recipe = root, recipe
        self.sheet = root / "contact-sheet.jpg"
        spellings = {canonical(name): name for name in [*recipe.models, *background_classes]}
        self._names = list(spellings.values())
        self._categories = {key: number for number, key in enumerate(spellings)}
        is_yolo = recipe.labels == "yolo"
        self._labels, self._label_suffix = ("labels", ".txt") if is_yolo else ("records", ".record")

    def claim(self) -> None:
        """Start in an empty folder, or go on in one that has the same recipe."""
        path = self.root / "recipe.json"
        if not path.exists():
            if any(self.root.glob("[!.]*")):
                raise StampError(f"{self.root} is not empty. Name a new folder with -o.")
            files.write_text(path, msgspec.json.format(msgspec.json.encode(self._recipe)).decode())
        try:
            stored = msgspec.json.decode(path.read_bytes(), type=Recipe)
        except msgspec.DecodeError as error:
            raise StampError(f"{self.root} holds other data. Name a new folder with -o.") from error
        pairs = zip(
            msgspec.structs.astuple(stored), msgspec.structs.astuple(self._recipe), strict=True
        )
        names = Recipe.__struct_fields__
        if changed := [
            name for name, (a, b) in zip(names, pairs, strict=True) if repr(a) != repr(b)
        ]:
            raise StampError(
                f"{self.root} holds a data set with other {', '.join(changed)}. Repeat the options "
                "in its recipe.json, or name a new folder with -o."
            )

    def has(self, index: int) -> bool:
        return self._label_path(index).exists() and self._image_path(index).exists()

    def add(self, index: int, picture: Image.Image, labels: list[Label]) -> None:
        photos.save_picture(picture, self._image_path(index))
        numbered = [(label, self._categories[canonical(label.class_name)]) for label in labels]
        if self._recipe.labels == "yolo":
            # YOLO has no crowds, and one polygon around a crowd would pass for one object.
            text = "".join(f"{yolo_line(*pair)}\n" for pair in numbered if not pair[0].is_crowd)
        else:
            image = {"id": index + 1, "file_name": self._image_path(index).name}
            image |= {"width": picture.width, "height": picture.height}
            record = [image, [coco_annotation(*pair) for pair in numbered]]
            text = msgspec.json.encode(record).decode()
        files.write_text(self._label_path(index), text)

    def finish(self) -> int:
        """Describe every picture that the folder holds, from any shard, and count them."""
        stems = (path.stem for path in (self.root / self._labels).glob(f"*{self._label_suffix}"))
        made = sorted(int(stem) for stem in stems if stem.isdecimal() and self.has(int(stem)))
        if self._recipe.labels == "yolo":
            settings = {"train": "images", "val": "images", "names": dict(enumerate(self._names))}
            text = yaml.safe_dump(settings, allow_unicode=True, sort_keys=False)
            files.write_text(self.root / "data.yaml", f"# Point val at real photos.\n{text}")
        else:
            with files.atomic(self.root / "annotations.json") as draft, draft.open("wb") as file:
                self._write_coco(file, made)
        if cells := [_thumbnail(self._image_path(index)) for index in made[:_SHEET_PICTURES]]:
            photos.save_picture(contact_sheet(cells), self.sheet)
        return len(made)

    def _write_coco(self, file: BinaryIO, made: list[int]) -> None:
        """Streamed, so that memory does not grow with the set."""

        def records() -> Iterator[Any]:
            return (msgspec.json.decode(self._label_path(index).read_bytes()) for index in made)

        annotations = (a | {"image_id": image["id"]} for image, labels in records() for a in labels)
        lists = {
            "categories": ({"id": i, "name": name} for i, name in enumerate(self._names, 1)),
            "images": (image for image, _ in records()),
            "annotations": (entry | {"id": i} for i, entry in enumerate(annotations, 1)),
        }
        file.write(b'{"info":{"description":"Objects generated by tf-stamps"},"licenses":[]')
        for key, entries in lists.items():
            file.write(f',\n"{key}":['.encode())
            for position, entry in enumerate(entries):
                # Escaped to ASCII, since pycocotools reads files in the locale's encoding.
                file.write((",\n" if position else "\n").encode() + json.dumps(entry).encode())
            file.write(b"]")
        file.write(b"}\n")

    def _image_path(self, index: int) -> Path:
        return self.root / "images" / f"{index:08d}.{self._recipe.image_format}"

    def _label_path(self, index: int) -> Path:
        return self.root / self._labels / f"{index:08d}{self._label_suffix}"


def _thumbnail(path: Path) -> Image.Image:
    picture = photos.open_photo(path)
    picture.thumbnail(_SHEET_CELL)
    return picture
