"""Does a small segmenter learn more from stamps than from pasting the real training objects?

Both sets have the same backgrounds, boxes and count, and both segmenters the same seeds and steps.
They are scored by mean IoU on the real validation photos.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from benchmarks.measuring import show
from tf_stamps import Result, Stamper, photos
from tf_stamps.config.stamps import Filters
from tf_stamps.data.screening import Found, screen
from tf_stamps.data.sources import read_catalogue
from tf_stamps.stamping.pipeline import Job
from tf_stamps.synthesis.recipe import Planner, Recipe

PICTURES, SIZE, STEPS, BATCH, SEEDS = 1500, 64, 500, 16, 3
SCENE_SIZE = (256, 192)

Pair = tuple[np.ndarray, np.ndarray]


def pair(image: Image.Image, mask: Image.Image) -> Pair:
    small = image.resize((SIZE, SIZE)), mask.resize((SIZE, SIZE), Image.Resampling.BOX)
    return np.asarray(small[0], np.float32) / 127.5 - 1, np.asarray(small[1], np.float32) / 255


def real_object(found: Found) -> tuple[bool, Image.Image, Pair]:
    cutout = found.photo.crop(found.instance.box)
    cutout.putalpha(found.instance.mask)
    result = Result(found.photo, cutout, found.instance.box, None, 0, 0)
    return found.annotation.held_out, cutout, pair(found.photo, result.mask)


def training_sets(backgrounds: Path, cutouts: list[Image.Image]) -> dict[str, list[Pair]]:
    scenes = [photos.open_photo(path) for path in photos.required_photos(backgrounds)]
    stamper = Stamper.load("butterfly")
    recipe = Recipe({"butterfly": ""}, "", 0, (1, 1), None, None, 1.0, "coco", "png")
    sets: dict[str, list[Pair]] = {"copy_and_paste": [], "stamps": []}
    for index in range(PICTURES):
        planner = Planner(recipe, index)
        centring = planner.pick(101) / 100, planner.pick(101) / 100
        photo = ImageOps.fit(scenes[index % len(scenes)], SCENE_SIZE, bleed=0.1, centering=centring)
        placements = {"butterfly": stamper.description.boxes.placements}
        _, box, shape_seed, texture_seed = planner.objects(placements, SCENE_SIZE)[0]
        # A real object of about the box's proportions, so that it is hardly stretched.
        aspect = box.size[0] / box.size[1]
        alike = sorted(cutouts, key=lambda cutout: abs(cutout.width / cutout.height - aspect))
        pasted = alike[planner.pick(40)].resize(box.size)
        pasted = ImageOps.mirror(pasted) if planner.pick(2) else pasted
        results = {
            "copy_and_paste": Result(photo, pasted, box, None, 0, 0),
            "stamps": stamper.run([Job(photo, box, shape_seed, texture_seed)])[0],
        }
        for name, result in results.items():
            sets[name].append(pair(result.image, result.mask))
    return sets


def score(training: list[Pair], validation: list[Pair], seed: int) -> float:
    import keras

    keras.utils.set_random_seed(seed)
    x = inputs = keras.Input((SIZE, SIZE, 3))
    skips = []
    for width in (16, 32, 48, 64):
        x = keras.layers.Conv2D(width, 3, 2, "same", activation="relu")(x)
        skips.append(x := keras.layers.Conv2D(width, 3, 1, "same", activation="relu")(x))
    for skip in skips[-2::-1]:
        x = keras.layers.Concatenate()([keras.layers.UpSampling2D()(x), skip])
        x = keras.layers.Conv2D(skip.shape[-1], 3, 1, "same", activation="relu")(x)
    logits = keras.layers.UpSampling2D(interpolation="bilinear")(keras.layers.Conv2D(1, 1)(x))
    model = keras.Model(inputs, logits[..., 0])
    rate = keras.optimizers.schedules.CosineDecay(2e-3, STEPS)
    model.compile(keras.optimizers.Adam(rate), keras.losses.BinaryCrossentropy(from_logits=True))
    images, masks = map(np.stack, zip(*training, strict=True))
    for rows in np.random.default_rng(seed).integers(len(images), size=(STEPS, BATCH)):
        model.train_on_batch(images[rows], masks[rows])
    images, masks = map(np.stack, zip(*validation, strict=True))
    predicted, actual = np.asarray(model(images)) > 0, masks >= 0.5
    return float(np.mean((predicted & actual).sum((1, 2)) / (predicted | actual).sum((1, 2))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the Leeds butterflies")
    parser.add_argument("--backgrounds", type=Path, required=True)
    options = parser.parse_args()
    annotations = read_catalogue(options.data)["butterfly"]
    real = list(screen(annotations, Filters(), real_object, Counter()))
    validation = [example for held_out, _, example in real if held_out]
    sets = training_sets(
        options.backgrounds, [cutout for held_out, cutout, _ in real if not held_out]
    )
    show({k: [round(score(v, validation, s), 3) for s in range(SEEDS)] for k, v in sets.items()})


if __name__ == "__main__":
    main()
