"""From what the user typed to a class's training and validation examples."""

from pathlib import Path

from tf_stamps.config import Config, Filters
from tf_stamps.data.annotations import Annotation
from tf_stamps.data.fetching import Say, fetch_coco
from tf_stamps.data.prepared import Examples, prepare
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
    examples, dropped = prepare(annotations, config)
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
