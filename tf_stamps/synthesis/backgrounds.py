"""A folder of backgrounds, with the annotations that it may have of its own."""

import hashlib
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from tf_stamps import photos
from tf_stamps.data.annotations import Annotation, NoAnnotationsError, OnlyABox, Unusable
from tf_stamps.data.screening import read_layout
from tf_stamps.data.sources import read_catalogue
from tf_stamps.errors import StampError


class Label(NamedTuple):
    class_name: str
    pixels: np.ndarray  # boolean, of the photo's size
    is_crowd: bool = False
    is_box: bool = False  # the pixels are only the object's box


class Backgrounds:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.paths = [
            path
            for path in photos.required_photos(folder)
            if "masks" not in path.relative_to(folder).parts
        ]
        try:
            catalogue = read_catalogue(folder, cutouts=False)
        except NoAnnotationsError:
            catalogue = {}
        self.class_names = [name for name, members in catalogue.items() if members]
        self._annotations: dict[Path, list[tuple[str, Annotation]]] = defaultdict(list)
        for name, members in catalogue.items():
            for annotation in members:
                if annotation.photo is not None:
                    self._annotations[annotation.photo.resolve()].append((name, annotation))

    def digest(self) -> str:
        """The same on every machine that has a copy of the folder."""
        labelled = sum(map(len, self._annotations.values()))
        listing = [(p.relative_to(self._folder).as_posix(), p.stat().st_size) for p in self.paths]
        return hashlib.sha256(repr((listing, self.class_names, labelled)).encode()).hexdigest()[:16]

    def read(self, index: int) -> tuple[Image.Image, list[Label]]:
        """The photo and all its labels, or raise `Unusable`: a missing label would teach wrong."""
        path = self.paths[index]
        try:
            photo = photos.flattened(photos.open_photo(path))
        except StampError as error:
            raise Unusable("unreadable photo") from error
        labels = []
        annotations = self._annotations.get(path.resolve(), [])
        layout = read_layout(path) if annotations else None
        for name, annotation in annotations:
            if isinstance(annotation.outline, Unusable):
                raise Unusable(str(annotation.outline))
            assert layout is not None
            try:
                labels.append(Label(name, annotation.outline.draw(layout), annotation.is_crowd))
            except OnlyABox as box:
                if box.pixels is None:
                    raise
                labels.append(Label(name, box.pixels, annotation.is_crowd, is_box=True))
        return photo, labels
