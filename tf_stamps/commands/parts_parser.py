"""The commands under `tf-stamps parts`. Nothing here may import NumPy or TensorFlow."""

import argparse
from pathlib import Path
from typing import NamedTuple

from tf_stamps.commands import arguments as shared
from tf_stamps.commands.arguments import number

FACTORS = ("background", "shape", "pose", "texture")
_SOURCES = "A SOURCE is a seed, a PHOTO that the object fills, or PHOTO@L,T,R,B."


class Boxed(NamedTuple):
    photo: Path
    box: tuple[float, ...] | None


def source(text: str) -> int | Boxed:
    if text.isdecimal():
        return shared.seed(text)
    name, _, box = text.rpartition("@")
    if not name or "," not in box or Path(text).exists():
        return Boxed(Path(text), None)
    return Boxed(Path(name), shared.numbers("PHOTO@LEFT,TOP,RIGHT,BOTTOM")(box))


def factor(text: str) -> str | int:
    if text not in FACTORS and not text.isdecimal():
        raise argparse.ArgumentTypeError(f"needs {', '.join(FACTORS)} or a part's number")
    return int(text) if text.isdecimal() else text


def add_parts(parser: argparse.ArgumentParser) -> None:
    add = shared.subcommands(parser)
    segment = add("segment", "parts.segment", "mark the parts of an object in a photo")
    generate = add("generate", "parts.generate", "vary one factor at a time, as a grid or GIF")
    transfer = add("transfer", "parts.transfer", "repaint parts of an object like another's")
    sketch = add("sketch", "parts.sketch", "paint a sketch, with a reference for each part")
    evaluate = add("evaluate", "parts.evaluate", "measure how well the parts predict landmarks")

    sketch.add_argument("sketch", type=Path, help="an outline or a silhouette")
    for command in (segment, transfer):
        command.add_argument("photo", type=Path)
        shared.add_box(command, required=False)
    shared.add_output(segment, "an indexed PNG: 0 for the background, then each part's number")
    segment.add_argument("--overlay", type=Path, metavar="OUT", help="default: beside the PNG")
    for command, names in ((generate, FACTORS), (sketch, ("background", "texture"))):
        for name in names:
            command.add_argument(f"--{name}", type=source, metavar="SOURCE", help="default: random")
    for command in (generate, transfer, sketch):
        command.epilog = _SOURCES
        shared.add_output(command, "the picture to write")
        command.add_argument(
            "--part",
            dest="parts",
            type=shared.for_part(source, "K=SOURCE"),
            action="append",
            default=[],
            required=command is transfer,
            metavar="K=SOURCE",
            help="the texture of part K; repeat it for several",
        )
    generate.add_argument(
        "--vary",
        type=factor,
        nargs="+",
        metavar="FACTOR",
        help=f"a row for each: {', '.join(FACTORS)} or a part's number (default: all)",
    )
    generate.add_argument("--steps", type=number(int, 1, 64), default=8, help="in a row or a move")
    evaluate.add_argument("--data", type=Path, required=True, help="a folder in CUB's layout")
    evaluate.add_argument("--steps", type=number(int, 1), default=600, help="of each predictor")
    evaluate.add_argument("--json", action="store_true", help="print JSON instead of a table")
    for command in (segment, generate, transfer, sketch, evaluate):
        shared.add_class(command)
        command.add_argument(
            "--drop-part",
            dest="drop_parts",
            type=number(int, 1),
            action="append",
            default=[],
            metavar="K",
            help="count part K as background; repeat it for several",
        )
        shared.add_model_source(command)

    train = add("train", "train.train", "train a PartGAN on photos and boxes, then export it")
    discover = add("discover", "train.train", "find a stamp class's parts, for --part-seed")
    for command in (train, discover):
        shared.add_training(command)
        shared.add_folder(command, "models")
    shared.add_training_data(train, "resnet18", "dinov2")
    train.set_defaults(stages=None, init=None)
    shared.add_config(discover)
    discover.set_defaults(stages=("stamp_parts",), init=None, data=None, val_fraction=None)
