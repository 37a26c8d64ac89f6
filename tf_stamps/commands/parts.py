"""`parts segment`, `generate`, `transfer`, `sketch` and `evaluate`."""

import json
import secrets
from argparse import Namespace
from typing import Any

from PIL import Image

from tf_stamps import files, photos
from tf_stamps.commands.opening import open_model
from tf_stamps.commands.parts_parser import FACTORS, Boxed
from tf_stamps.data.boxes import read_cub_landmarks
from tf_stamps.errors import StampError
from tf_stamps.parts import grids
from tf_stamps.parts.partgan import Look, Parted, PartGan, Source
from tf_stamps.sheets import contact_sheet
from tf_stamps.stamping.seeds import checked_seed


def segment(options: Namespace) -> None:
    output, photo = options.output, photos.open_photo(options.photo)
    overlay = options.overlay or output.with_name(f"{output.stem}-overlay.png")
    if output.suffix.lower() != ".png":
        raise StampError("-o needs a .png name, which keeps every part's number exact.")
    for path, taken in ((output, [options.photo]), (overlay, [options.photo, output])):
        if any(files.is_same(path, other) for other in taken):
            raise StampError(f"That would overwrite {path}. Give each file a name of its own.")
        photos.check_savable(path, photo)
    with open_model(PartGan, options, options.class_name) as model:
        found = model.segment(photo, options.box, drop_parts=options.drop_parts)
    photos.save_pictures({output: found.parts, overlay: found.overlay()})
    print(output, overlay, sep="\n")


def transfer(options: Namespace) -> None:
    photo = photos.open_photo(options.photo)
    photos.check_savable(options.output, photo)
    with open_model(PartGan, options, options.class_name) as model:
        target, parts = model.read(photo, options.box), _parts(model, options)
        result = model.transfer(target, parts, drop_parts=options.drop_parts)
    photos.save_picture(result.image, options.output)
    print(options.output)


def generate(options: Namespace) -> None:
    is_gif = options.output.suffix.lower() == ".gif"
    if not is_gif:
        photos.check_savable(options.output)
    with open_model(PartGan, options, options.class_name) as model:
        look, parts = _look(model, options), range(1, model.description.part_count + 1)
        factors = options.vary or [*(x for x in FACTORS if grids.can_vary(look, x)), *parts]
        if is_gif:
            looks = grids.tour(look, factors, options.steps)
        else:
            looks = [cell for x in factors for cell in grids.row(look, x, options.steps)]
        results = model.generate(looks, drop_parts=options.drop_parts)
    if is_gif:
        frames = [_beside_parts(result) for result in results]
        photos.save_animation(frames + frames[-2:0:-1], options.output)
    else:
        cells = [result.image for result in results]
        photos.save_picture(contact_sheet(cells, options.steps), options.output)
    print(f"{options.output}: {_seed_flags(look, options)} --vary {' '.join(map(str, factors))}")


def sketch(options: Namespace) -> None:
    drawing = photos.open_photo(options.sketch)
    photos.check_savable(options.output)
    with open_model(PartGan, options, options.class_name) as model:
        look = _look(model, options, pose=model.read_sketch(drawing))
        [result] = model.generate([look], drop_parts=options.drop_parts)
    photos.save_picture(result.image, options.output)
    print(f"{options.output}: {_seed_flags(look, options)}")


def evaluate(options: Namespace) -> None:
    read_cub_landmarks(options.data)  # fails before TensorFlow's slow start
    with open_model(PartGan, options, options.class_name) as model:
        from tf_stamps.parts import landmarks

        training, test = landmarks.mark(model, options.data, options.drop_parts)
    errors = {
        "mean position": landmarks.mean_position_error(training, test),
        "foreground": landmarks.predictor_error(
            training.foreground(), test.foreground(), options.steps
        ),
        "parts": landmarks.predictor_error(training, test, options.steps),
    }
    shares = test.shares()
    if options.json:
        print(json.dumps({"photos": len(test.parts), "errors": errors, "part_shares": shares}))
        return
    print(f"Landmark error on {len(test.parts):,} test photos, in % of the box's width and height:")
    for name, error in errors.items():
        print(f"  {name:14}{error:6.2f}")
    print(f"The parts' shares of the object: {', '.join(f'{share:.0%}' for share in shares)}")


def _source(model: PartGan, given: int | Boxed | None) -> Source:
    return model.read(*given) if isinstance(given, Boxed) else checked_seed(given)


def _parts(model: PartGan, options: Namespace) -> dict[int, Source]:
    return {part: _source(model, given) for part, given in options.parts}


def _look(model: PartGan, options: Namespace, **fixed: Any) -> Look:
    factors = {name: _source(model, getattr(options, name)) for name in FACTORS if name in options}
    if options.texture is None and isinstance(shape := factors.get("shape"), int):
        config = model.description.partgan  # a shape's own textures suit it best
        first = shape % config.shape_codes * config.textures_per_shape
        factors["texture"] = first + secrets.randbelow(config.textures_per_shape)
    return Look(**factors, **fixed, parts=_parts(model, options))


def _seed_flags(look: Look, options: Namespace) -> str:
    seeds = {name: getattr(look, name) for name in FACTORS if name in options}
    return " ".join(f"--{name} {seed}" for name, seed in seeds.items() if isinstance(seed, int))


def _beside_parts(result: Parted) -> Image.Image:
    return contact_sheet([result.image, result.parts.convert("RGB")], 2, gap=0)
