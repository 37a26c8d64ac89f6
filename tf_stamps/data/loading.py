"""From what the user typed to a class's training and validation examples."""

import dataclasses
from pathlib import Path

from tf_stamps.config import Config
from tf_stamps.config.stamps import Filters, Framing
from tf_stamps.data import boxes
from tf_stamps.data.annotations import Annotation
from tf_stamps.data.fetching import Say, fetch_coco
from tf_stamps.data.prepared import Examples, prepare
from tf_stamps.data.records import BoxRecords, Records, StampRecords
from tf_stamps.data.screening import describe_drops
from tf_stamps.data.sources import pick_class, read_catalogue
from tf_stamps.errors import StampError


def load_annotations(
    data: Path | None, class_name: str, filters: Filters, say: Say
) -> list[Annotation]:
    if data is None:
        return fetch_coco(class_name, filters, say)
    return pick_class(read_catalogue(data, class_name), class_name, str(data))


def load_examples(
    data: Path | None, class_name: str, config: Config, val_fraction: float | None, say: Say
) -> tuple[Examples, Examples]:
    annotations = load_annotations(data, class_name, config.filters, say)
    records = StampRecords(config.framing, config.augmentation.spare)
    return _prepared(annotations, class_name, config.filters, records, val_fraction, say)


def load_boxes(
    data: Path | None, class_name: str, config: Config, val_fraction: float | None, say: Say
) -> tuple[Examples, Examples]:
    """Photos and boxes alone. A box that touches the photo's edge is still a good one."""
    filters = dataclasses.replace(config.filters, border="off")
    if data is not None and boxes.is_cub(data):
        annotations = boxes.read_cub(data)
    else:
        annotations = list(map(boxes.as_box, load_annotations(data, class_name, filters, say)))
    framing = Framing(size=config.partgan.size, window=config.partgan.window)
    records = BoxRecords(framing, config.augmentation.spare)
    return _prepared(annotations, class_name, filters, records, val_fraction, say)


def _prepared(
    annotations: list[Annotation],
    class_name: str,
    filters: Filters,
    records: Records,
    val_fraction: float | None,
    say: Say,
) -> tuple[Examples, Examples]:
    examples, dropped = prepare(annotations, filters, records)
    drops = describe_drops(dropped, len(examples))
    if not examples:
        raise StampError(
            f"No instance of {class_name!r} is usable ({'; '.join(drops) or 'there are none'}). "
            "`tf-stamps inspect` shows what the data holds."
        )
    training, validation = examples.split(val_fraction)
    say(
        f"{class_name}: {len(annotations):,} instances, {len(training):,} for training and "
        f"{len(validation):,} for validation."
    )
    for line in drops:
        say(f"  {line}")
    return training, validation
