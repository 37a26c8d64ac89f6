"""Going through a class's annotations, decoding each photo at most once."""

import itertools
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, TypeVar

from PIL import Image, ImageOps
from tqdm import tqdm

from tf_stamps import photos
from tf_stamps.config.stamps import Filters
from tf_stamps.data.annotations import Annotation, PhotoLayout, Unusable
from tf_stamps.data.filters import RELAXING_FLAGS, Instance, usable_instance
from tf_stamps.errors import StampError

Result = TypeVar("Result")

_WORKERS = min(os.cpu_count() or 1, 8)
_MUCH_OF_A_CLASS = 0.2


class Found(NamedTuple):
    annotation: Annotation
    photo: Image.Image
    instance: Instance


def screen(
    annotations: Sequence[Annotation],
    filters: Filters,
    use: Callable[[Found], Result],
    dropped: Counter[str],
) -> Iterator[Result]:
    """Yield `use` of each usable instance, and count the others in `dropped` by reason."""
    by_photo = defaultdict(list)
    for annotation in annotations:
        if annotation.is_crowd:
            dropped["a crowd"] += 1
        elif isinstance(annotation.outline, Unusable):
            dropped[str(annotation.outline)] += 1
        elif annotation.photo is None or not annotation.photo.exists():
            dropped["its photo is missing"] += 1
        else:
            by_photo[annotation.photo].append(annotation)

    def work(path: Path) -> list[Result | Unusable]:
        try:
            outcomes = list(_screen_photo(path, by_photo[path], filters))
        except StampError:
            return [Unusable("unreadable photo")] * len(by_photo[path])
        return [use(outcome) if isinstance(outcome, Found) else outcome for outcome in outcomes]

    paths = iter(tqdm(by_photo, "Reading photos", leave=False, disable=None, delay=1))
    with ThreadPoolExecutor(_WORKERS) as pool:
        while chunk := list(itertools.islice(paths, 16 * _WORKERS)):  # bounds the memory
            for outcome in itertools.chain.from_iterable(pool.map(work, chunk)):
                if isinstance(outcome, Unusable):
                    dropped[str(outcome)] += 1
                else:
                    yield outcome


def _screen_photo(
    path: Path, annotations: list[Annotation], filters: Filters
) -> Iterator[Found | Unusable]:
    padding = annotations[0].padding
    layout = read_layout(path, padding)
    photo, seen = None, set()
    # Held-out listings go first, so that they are the ones kept of an instance listed twice.
    for annotation in sorted(annotations, key=lambda annotation: not annotation.held_out):
        assert not isinstance(annotation.outline, Unusable)
        try:
            instance = usable_instance(annotation.outline, layout, filters)
        except Unusable as reason:
            yield Unusable(str(reason))  # without the traceback, which holds the whole mask
            continue
        if (key := (instance.box, instance.mask.tobytes())) in seen:
            yield Unusable("listed twice")
            continue
        seen.add(key)
        if photo is None:
            photo = photos.open_photo(path)
            photo = ImageOps.expand(photo, padding) if padding else photo
        yield Found(annotation, photo, instance)


def read_layout(path: Path, padding: int = 0) -> PhotoLayout:
    """From the file's header alone."""
    with photos.opened(path) as header:
        orientation = photos.orientation(header)
        # Pillow reports a TIFF's size as already turned.
        is_turned = orientation > 4 and header.format != "TIFF"
        width, height = header.size[::-1] if is_turned else header.size
    return PhotoLayout((width + 2 * padding, height + 2 * padding), orientation)


def describe_drops(dropped: dict[str, int], usable: int) -> list[str]:
    """A line for each reason, with the flag that relaxes a filter which drops a lot."""
    total, lines = usable + sum(dropped.values()), []
    for reason, count in sorted(dropped.items(), key=lambda item: (-item[1], item[0])):
        flag = RELAXING_FLAGS.get(reason) if count >= _MUCH_OF_A_CLASS * total else None
        lines.append(f"{count:,} dropped: {reason}" + (f" (relax with {flag})" if flag else ""))
    return lines
