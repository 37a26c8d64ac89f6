"""COCO JSON, as COCO and the annotation tools write it."""

import codecs
import functools
import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import msgspec

from tf_stamps.data.annotations import (
    MAX_ANNOTATION_BYTES,
    Annotation,
    Catalogue,
    NoAnnotationsError,
    Unusable,
)
from tf_stamps.data.coco_outlines import CocoOutline
from tf_stamps.errors import StampError
from tf_stamps.names import canonical

Id = int | str
FindPhoto = Callable[[str, bool], Path | None]  # by file name, and whether its last part is unique


class _Image(msgspec.Struct, gc=False):
    id: Id
    file_name: str
    width: float | None = None
    height: float | None = None


class _Category(msgspec.Struct, gc=False):
    id: Id
    name: str | int


class _Annotation(msgspec.Struct, gc=False):
    image_id: Id
    category_id: Id | None = None
    iscrowd: bool | float | None = False
    # Outlines are most of a file and few are wanted, so they stay views of its bytes.
    segmentation: msgspec.Raw = msgspec.Raw(b"null")
    bbox: msgspec.Raw = msgspec.Raw(b"null")


class _File(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category] = []


def read_coco(path: Path, wanted: str | None, held_out: bool, find: FindPhoto) -> Catalogue:
    file = _parse(path)
    names = {str(category.id): str(category.name) for category in file.categories}
    images = {str(image.id): image for image in file.images}
    clashing = {str(i.id) for i in file.images if i.file_name != images[str(i.id)].file_name}
    last_parts = Counter(_last_part(image.file_name) for image in images.values())
    photos: dict[str, Path | None] = {}

    def annotation(entry: _Annotation) -> Annotation:
        image_id = str(entry.image_id)
        image = images.get(image_id)
        if image is None or image_id in clashing:
            return Annotation(None, held_out, Unusable("an image id that names no single photo"))
        if image_id not in photos:
            photos[image_id] = find(image.file_name, last_parts[_last_part(image.file_name)] == 1)
        width, height = round(image.width or 0), round(image.height or 0)
        size = (width, height) if min(width, height) > 0 else None
        outline = CocoOutline(bytes(entry.segmentation), size, bytes(entry.bbox))
        return Annotation(photos[image_id], held_out, outline, is_crowd=bool(entry.iscrowd))

    catalogue: Catalogue = {name: [] for name in names.values()}
    is_wanted = functools.cache(lambda name: wanted in (None, canonical(name)))
    for entry in file.annotations:
        name = names.get(str(entry.category_id)) or f"category {entry.category_id}"
        members = catalogue.setdefault(name, [])
        if is_wanted(name):
            members.append(annotation(entry))
    return catalogue


def _parse(path: Path) -> _File:
    if path.stat().st_size > MAX_ANNOTATION_BYTES:
        raise StampError(f"{path} is above the limit of {MAX_ANNOTATION_BYTES >> 30} GB. Split it.")
    content = path.read_bytes()
    text = memoryview(content)[len(codecs.BOM_UTF8) * content.startswith(codecs.BOM_UTF8) :]
    try:
        file = msgspec.json.decode(text, type=_File, strict=False)
    except msgspec.ValidationError as error:
        raise _explain(path, content, f"{error}") from error
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise StampError(f"{path} is not JSON in UTF-8 ({error}). Export it again.") from error
    if file.annotations and all(entry.category_id is None for entry in file.annotations):
        raise _explain(path, content, "its annotations have no category_id")
    return file


def _explain(path: Path, content: bytes, fault: str) -> StampError:
    for marker, kind in (
        (b'"segments_info"', "COCO panoptic segments"),
        (b'"caption"', "COCO captions"),
        (b'"imagePath"', "LabelMe's own format"),
        (b'"from_name"', "Label Studio's own format"),
    ):
        if marker in content:
            return NoAnnotationsError(f"{path} holds {kind}. Export it as COCO instances.")
    is_damaged_coco = b'"annotations"' in content and b'"images"' in content
    return (StampError if is_damaged_coco else NoAnnotationsError)(
        f"{path} is not COCO JSON: {fault}."
    )


def _last_part(file_name: str) -> str:
    return os.path.basename(file_name.replace("\\", "/"))
