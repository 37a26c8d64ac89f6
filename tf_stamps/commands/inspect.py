"""`inspect`."""

import json
from argparse import Namespace

from tf_stamps import photos
from tf_stamps.commands.opening import read_config
from tf_stamps.data.inspection import overview, survey
from tf_stamps.data.prepared import cache_folder
from tf_stamps.data.screening import describe_drops
from tf_stamps.data.sources import pick_class, read_catalogue


def inspect(options: Namespace) -> None:
    filters = read_config(options).filters
    sheet = options.output or cache_folder() / "inspect.png"
    photos.check_savable(sheet)
    catalogue = read_catalogue(options.data, options.class_name)
    if options.class_name:
        chosen = pick_class(catalogue, options.class_name, str(options.data))
        catalogue = {options.class_name: chosen}
    surveys = survey(catalogue, filters)
    if picture := overview(surveys):
        photos.save_picture(picture, sheet)

    if options.json:
        classes = {name: found.counts() for name, found in surveys.items()}
        print(json.dumps({"classes": classes, "sheet": str(sheet) if picture else None}, indent=2))
        return
    used = {name: found for name, found in surveys.items() if found.counts()["instances"]}
    for name, found in used.items():
        print(
            "{}: {instances:,} instances, {usable:,} usable ({training:,} for training, "
            "{validation:,} for validation)".format(name, **found.counts())
        )
        for line in describe_drops(found.dropped, len(found.entries)):
            print(f"  {line}")
    if unused := [name for name in surveys if name not in used]:
        print(f"With no instances: {', '.join(unused)}")
    if picture:
        print(f"Usable instances with their masks: {sheet}")
