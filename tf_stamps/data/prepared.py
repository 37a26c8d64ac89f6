"""A class's instances, decoded and framed once and kept in the user's cache."""

import dataclasses
import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import filelock
import msgspec
import numpy as np
import platformdirs

from tf_stamps import files
from tf_stamps.config.stamps import Filters
from tf_stamps.data.annotations import Annotation, Unusable, file_stamp
from tf_stamps.data.records import Records
from tf_stamps.data.screening import Found, screen
from tf_stamps.geometry import Box

DEFAULT_VAL_FRACTION = 0.2
_CACHE_VERSION = 1


class Entry(msgspec.Struct):
    """What is known of a usable instance without reading its record."""

    photo: str  # digests of content, so that moving or reordering the data changes nothing
    mask: str
    held_out: bool
    box: Box
    photo_size: tuple[int, int]
    row: int = 0


MakeRecords = Callable[[Counter[str]], Iterator[tuple[Entry, np.ndarray]]]  # it counts its drops


class _Index(msgspec.Struct):
    entries: list[Entry]
    dropped: dict[str, int]


@dataclasses.dataclass(frozen=True)
class Examples:
    """Records that are read one field at a time, so that memory does not grow with the data."""

    path: Path
    record_type: np.dtype
    entries: Sequence[Entry]

    def __len__(self) -> int:
        return len(self.entries)

    def read(self, index: int, field: str) -> np.ndarray:
        kind, offset = self.record_type.fields[field][:2]  # type: ignore[index]
        offset += self.entries[index].row * self.record_type.itemsize
        return np.fromfile(self.path, kind, count=1, offset=offset)[0]

    def digest(self) -> str:
        return _digest(repr([(entry.photo, entry.mask) for entry in self.entries]).encode())

    def split(self, val_fraction: float | None) -> tuple["Examples", "Examples"]:
        """Training and validation examples, which share no photo."""
        held_out = held_out_photos(self.entries, val_fraction)
        training, validation = (
            dataclasses.replace(
                self, entries=[e for e in self.entries if (e.photo in held_out) == side]
            )
            for side in (False, True)
        )
        return training, validation


def held_out_photos(entries: Sequence[Entry], val_fraction: float | None) -> set[str]:
    photos = sorted({entry.photo for entry in entries})  # digests: a fixed, shuffled order
    held_out = {entry.photo for entry in entries if entry.held_out}
    if val_fraction is None and 0 < len(held_out) < len(photos):
        return held_out
    fraction = DEFAULT_VAL_FRACTION if val_fraction is None else val_fraction
    return set(photos[: min(round(fraction * len(photos)), len(photos) - 1)])


def cache_folder() -> Path:
    return Path(os.environ.get("TF_STAMPS_CACHE") or platformdirs.user_cache_path("tf-stamps"))


def prepare(
    annotations: Sequence[Annotation], filters: Filters, records: Records
) -> tuple[Examples, dict[str, int]]:
    """The usable instances, and the count of the others by reason."""

    def frame(found: Found) -> tuple[Entry, np.ndarray]:
        return entry_of(found), records.make(found.photo, found.instance)

    key = _cache_key(annotations, (filters, records))
    return cached(key, records.dtype, lambda dropped: screen(annotations, filters, frame, dropped))


def cached(key: object, dtype: np.dtype, make: MakeRecords) -> tuple[Examples, dict[str, int]]:
    """The records that `make` yields, which is only called if none are kept under `key`."""
    folder = cache_folder() / "prepared" / _digest(repr((_CACHE_VERSION, key, dtype)).encode())
    folder.mkdir(parents=True, exist_ok=True)
    records, index_file = folder / "records.bin", folder / "index.json"
    with filelock.FileLock(folder / "lock"):
        if not (index_file.exists() and records.exists()):
            files.remove_drafts(folder)
            with files.atomic(records) as draft:
                index = _write_records(make, draft)
            files.write_text(index_file, msgspec.json.encode(index).decode())
    index = msgspec.json.decode(index_file.read_bytes(), type=_Index)
    return Examples(records, dtype, index.entries), index.dropped


def entry_of(found: Found) -> Entry:
    annotation, photo, (box, mask) = found
    assert annotation.photo is not None
    digests = _digest(annotation.photo.read_bytes()), _digest(repr(box).encode() + mask.tobytes())
    return Entry(*digests, annotation.held_out, box, photo.size)


def _write_records(make: MakeRecords, path: Path) -> _Index:
    entries: list[Entry] = []
    dropped: Counter[str] = Counter()
    with path.open("wb") as file:
        for entry, record in make(dropped):
            entries.append(msgspec.structs.replace(entry, row=len(entries)))
            file.write(record.tobytes())
    return _Index(sorted(entries, key=lambda entry: (entry.photo, entry.mask)), dict(dropped))


def _cache_key(annotations: Sequence[Annotation], settings: object) -> str:
    digest = hashlib.sha256(repr(settings).encode())
    for annotation in annotations:
        outline = annotation.outline
        stamp = outline if isinstance(outline, Unusable) else outline.stamp()
        facts = file_stamp(annotation.photo), annotation.held_out, annotation.is_crowd, stamp
        digest.update(repr(facts).encode())
    return digest.hexdigest()[:32]


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
