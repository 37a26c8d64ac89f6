"""`stamp`, `retexture`, `insert` and `interpolate`."""

from argparse import Namespace
from pathlib import Path

from PIL import Image, ImageDraw, ImageOps

from tf_stamps import files, photos
from tf_stamps.commands.main import say
from tf_stamps.commands.opening import open_stamper
from tf_stamps.errors import StampError
from tf_stamps.geometry import Box
from tf_stamps.sheets import contact_sheet
from tf_stamps.stamping.pipeline import Job
from tf_stamps.stamping.results import Result, composite
from tf_stamps.stamping.seeds import checked_seed
from tf_stamps.stamping.silhouettes import Silhouette
from tf_stamps.stamping.stamper import checked_box, covering, unusual_box

_CELL = (384, 384)
_STRIP_FRAMES, _GIF_FRAMES = 8, 24


def stamp(options: Namespace) -> None:
    photo = _open_checked(options)
    _make(options, photo, checked_box(options.box, photo), None)


def retexture(options: Namespace) -> None:
    photo = _open_checked(options, options.mask)
    shape = covering(options.mask, photo)
    _make(options, photo, shape.box, shape)


def insert(options: Namespace) -> None:
    photo = _open_checked(options, options.shape)
    shape = Silhouette.given(photos.open_mask(options.shape), checked_box(options.box, photo))
    _make(options, photo, shape.box, shape)


def interpolate(options: Namespace) -> None:
    is_gif = options.output.suffix.lower() == ".gif"
    if not is_gif:
        photos.check_savable(options.output)
    photo = photos.open_photo(options.photo)
    checked_box(options.box, photo)
    starts = [checked_seed(seed) for seed in (options.shape_seed, options.texture_seed)]
    ends = [options.to_shape_seed, options.to_texture_seed]
    if ends == [None, None]:
        ends = [checked_seed(None), checked_seed(None)]
    shapes, textures = ((a, a if b is None else b) for a, b in zip(starts, ends, strict=True))
    with open_stamper(options, options.class_name) as stamper:
        results = stamper.interpolate(
            photo,
            options.box,
            shape_seeds=shapes,  # type: ignore[arg-type]
            texture_seeds=textures,  # type: ignore[arg-type]
            frames=options.frames or (_GIF_FRAMES if is_gif else _STRIP_FRAMES),
            variety=options.variety,
        )
    frames = [_cell(result) for result in results]
    if is_gif:
        photos.save_animation(frames + frames[-2:0:-1], options.output)
    else:
        photos.save_picture(contact_sheet(frames, len(frames)), options.output)
    print(
        f"{options.output}: --shape-seed {shapes[0]} --to-shape-seed {shapes[1]} "
        f"--texture-seed {textures[0]} --to-texture-seed {textures[1]}"
    )


def _open_checked(options: Namespace, *other_inputs: Path) -> Image.Image:
    """Open the photo, and refuse bad output names before any slow work."""
    taken = [options.photo, *other_inputs, options.output]
    extras = {
        "--mask-out": options.mask_out,
        "--cutout": options.cutout,
        "--parts-out": options.parts_out,
    }
    for flag, path in extras.items():
        if path is None:
            continue
        if options.variants:
            raise StampError(f"{flag} is for one object. Pick seeds with --variants first.")
        if any(files.is_same(path, other) for other in taken):
            raise StampError(f"{flag} would overwrite {path}. Give it a name of its own.")
        if path.suffix.lower() != ".png":
            raise StampError(f"{flag} needs a .png name, which keeps every value exact.")
        photos.check_savable(path)
        taken.append(path)
    photo = photos.open_photo(options.photo)
    photos.check_savable(options.output, photo)
    return photo


def _make(options: Namespace, photo: Image.Image, box: Box, shape: Silhouette | None) -> None:
    given = [] if shape else [options.shape_seed]
    if (options.variants or 1) > 1 and None not in [*given, options.texture_seed]:
        raise StampError("With every seed given, all variants are the same. Leave one out.")
    jobs = [
        Job(
            photo,
            box,
            shape or checked_seed(options.shape_seed),
            checked_seed(options.texture_seed),
            options.variety,
            dict(options.part_seeds) if options.part_seeds or options.parts_out else None,
        )
        for _ in range(options.variants or 1)
    ]
    with open_stamper(options, options.class_name) as stamper:
        if shape is None and (note := unusual_box(box, stamper.description)):
            say(f"warning: {note}")
        results = stamper.run(jobs)
    if options.server:
        say(f"Answered by version {results[0].version} at {options.server}.")

    if options.variants:
        cells = [_numbered(_cell(result), number) for number, result in enumerate(results, 1)]
        photos.save_picture(contact_sheet(cells), options.output)
        for number, result in enumerate(results, 1):
            print(f"{number}: {_seed_flags(result)}")
        print(options.output)
        return
    composite(photo, results[0].cutout, results[0].box)  # in place, to spare a large photo's copy
    outputs = {
        "photo": options.output,
        "mask": options.mask_out,
        "cutout": options.cutout,
        "parts": options.parts_out,
    }
    photos.save_pictures(
        {path: getattr(results[0], what) for what, path in outputs.items() if path}
    )
    print(f"{options.output}: {_seed_flags(results[0])}")


def _seed_flags(result: Result) -> str:
    shape = "" if result.shape_seed is None else f"--shape-seed {result.shape_seed} "
    parts = "".join(f" --part-seed {part}={seed}" for part, seed in result.part_seeds.items())
    return f"{shape}--texture-seed {result.texture_seed}{parts}"


def _cell(result: Result) -> Image.Image:
    return photos.flattened(ImageOps.contain(result.close_up(), _CELL))


def _numbered(cell: Image.Image, number: int) -> Image.Image:
    ImageDraw.Draw(cell).text(
        (8, 4), str(number), font_size=20, stroke_width=2, stroke_fill="black"
    )
    return cell
