"""Stamp the bundled horses and butterflies onto a photo: `python examples/demo.py PHOTO OUT`."""

import sys
from pathlib import Path

from tf_stamps import Stamper, StampError, model_store, photos

# Class, centre as shares of the photo, width as a share of its shorter side, aspect, and seeds.
OBJECTS = [
    ("horse", (0.56, 0.765), 0.17, 1.22, 18, 18),
    ("horse", (0.4, 0.79), 0.24, 1.22, 12, 12),
    ("horse", (0.17, 0.81), 0.32, 1.22, 15, 15),
    ("horse", (0.78, 0.84), 0.28, 1.22, 23, 23),
    ("butterfly", (0.2, 0.27), 0.17, 1.44, 12, 12),
    ("butterfly", (0.48, 0.42), 0.12, 1.44, 8, 8),
    ("butterfly", (0.8, 0.17), 0.15, 1.44, 3, 3),
]


def main(source: Path, target: Path) -> None:
    if source.resolve() == target.resolve():
        raise StampError(f"The demo would overwrite {source}. Copy it to another name first.")
    picture = photos.open_photo(source)
    stampers = {name: Stamper.load(name, model_store.BUNDLED) for name in ("horse", "butterfly")}
    for name, (x, y), share, aspect, shape_seed, texture_seed in OBJECTS:
        x, y = x * picture.width, y * picture.height
        half = share * min(picture.height, picture.width / 1.5) / 2
        box = (x - half, y - half / aspect, x + half, y + half / aspect)
        result = stampers[name].stamp(
            picture, box, shape_seed=shape_seed, texture_seed=texture_seed
        )
        picture = result.image
    photos.save_picture(picture, target)
    print(f"The picture is at {target.resolve()}")


if __name__ == "__main__":
    try:
        main(*map(Path, sys.argv[1:]))
    except StampError as error:
        sys.exit(f"error: {error}")
