"""Recognising what kind of data set a path holds, and reading it."""

from pathlib import Path

from tf_stamps.data import folders
from tf_stamps.data.annotations import (
    MAX_INSTANCES,
    Annotation,
    Catalogue,
    NoAnnotationsError,
    named_split,
)
from tf_stamps.data.coco import read_coco
from tf_stamps.data.photo_finder import PhotoFinder
from tf_stamps.data.yolo import read_yolo
from tf_stamps.errors import StampError
from tf_stamps.names import canonical, unknown_class
from tf_stamps.photos import is_hidden, photos_in


def read_catalogue(path: Path, class_name: str | None = None, cutouts: bool = True) -> Catalogue:
    """All classes, or only the named one's annotations. It names the class of unlabelled data."""
    merged: Catalogue = {}
    spellings: dict[str, str] = {}
    for name, members in _read(path, class_name, cutouts).items():
        merged.setdefault(spellings.setdefault(canonical(name), name), []).extend(members)
    return merged


def _read(path: Path, class_name: str | None, cutouts: bool) -> Catalogue:
    if not path.exists():
        raise StampError(f"No data set at {path}. Pass --data a folder or a COCO JSON file.")
    path, wanted = path.absolute(), canonical(class_name) if class_name else None
    if path.is_file() and path.suffix.lower() not in (".yaml", ".yml"):
        return _read_json(path, Path(path.parent.name, path.name), wanted)
    root = path.parent if path.is_file() else path

    catalogue: Catalogue = {}
    others: list[NoAnnotationsError] = []
    for file in _json_files(root):
        try:
            for name, members in _read_json(file, file.relative_to(root), wanted).items():
                catalogue.setdefault(name, []).extend(members)
        except NoAnnotationsError as other:
            others.append(other)
    if catalogue:
        return catalogue

    pictures = photos_in(root)
    if catalogue := read_yolo(root, pictures):
        return catalogue
    unlabelled = folders.read_mask_folders(root, pictures)
    if cutouts and not unlabelled:
        unlabelled = folders.read_cutouts(root, pictures)
    if unlabelled:
        return {class_name or root.resolve().name: unlabelled}
    raise next(iter(others), None) or NoAnnotationsError(
        f"Found no annotations in {path}. It needs COCO JSON, YOLO labels, images/ and masks/, "
        "or PNG cut-outs."
    )


def pick_class(
    catalogue: Catalogue, class_name: str, where: str, advice: str = ""
) -> list[Annotation]:
    annotations = {canonical(name): a for name, a in catalogue.items()}.get(canonical(class_name))
    if annotations is None:
        raise unknown_class(class_name, catalogue, where, advice)
    if len(annotations) > MAX_INSTANCES:
        raise StampError(f"{class_name!r} has over {MAX_INSTANCES:,} instances. Pass a subset.")
    return annotations


def _read_json(file: Path, relative: Path, wanted: str | None) -> Catalogue:
    held_out = bool(named_split(relative))
    return read_coco(file, wanted, held_out, PhotoFinder(file, held_out))


def _json_files(root: Path) -> list[Path]:
    found = [
        file
        for pattern in ("*.json", "*/*.json", "*/annotations/*.json")
        for file in sorted(root.glob(pattern))
        if not is_hidden(file.relative_to(root))
    ]
    # COCO's keypoint, stuff and caption files repeat the photos of the instance files.
    with_instances = {file.parent for file in found if file.name.startswith("instances")}
    repeats = ("person_keypoints", "captions", "stuff", "panoptic", "image_info")
    return [f for f in found if not (f.parent in with_instances and f.name.startswith(repeats))]
