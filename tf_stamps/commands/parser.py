"""Every command and option. Nothing here may import NumPy or TensorFlow."""

import argparse
from pathlib import Path

from tf_stamps.commands import arguments as shared
from tf_stamps.commands.arguments import AddCommand, Parser, number
from tf_stamps.commands.parts_parser import add_parts


def build_parser() -> Parser:
    parser = Parser(prog="tf-stamps", description="Draw new objects into photos.")
    add = shared.subcommands(parser)
    _add_stamping(add)
    _add_studio(add)
    _add_synthesis(add)
    _add_training(add)
    _add_evaluation(add)
    _add_serving(add)
    add_parts(add("parts", "", "discover an object's parts, and edit them one by one"))
    return parser


def _add_stamping(add: AddCommand) -> None:
    stamp = add("stamp", "stamp.stamp", "draw a new object into a box")
    retexture = add("retexture", "stamp.retexture", "paint an object of the photo anew")
    insert = add("insert", "stamp.insert", "draw a new object with a given silhouette")
    morph = add("interpolate", "stamp.interpolate", "morph between two stamps, as a strip or GIF")
    for command in (stamp, retexture, insert, morph):
        command.add_argument("photo", type=Path)
        shared.add_class(command)
        if command is not retexture:
            shared.add_box(command)
        shared.add_output(command, "the picture to write")
        if command in (stamp, morph):
            command.add_argument("--shape-seed", type=shared.seed, metavar="N")
        command.add_argument("--texture-seed", type=shared.seed, metavar="N")
        shared.add_variety(command)
        shared.add_model_source(command)
    for command in (stamp, retexture, insert):
        command.add_argument("--mask-out", type=Path, metavar="PNG", help="the object's mask")
        command.add_argument("--cutout", type=Path, metavar="PNG", help="the object alone, as RGBA")
        command.add_argument(
            "--parts-out", type=Path, metavar="PNG", help="the object's parts, by number"
        )
        command.add_argument(
            "--part-seed",
            dest="part_seeds",
            type=shared.for_part(shared.seed, "K=N"),
            action="append",
            default=[],
            metavar="K=N",
            help="paint part K with texture seed N; repeat it for several",
        )
        command.add_argument(
            "--variants",
            type=number(int, 1, 256),
            metavar="N",
            help="write a contact sheet of N objects, varying the seeds that are not given",
        )
    retexture.add_argument("--mask", type=Path, required=True, help="marks the object")
    insert.add_argument("--shape", type=Path, required=True, help="a mask of any size")
    morph.add_argument("--to-shape-seed", type=shared.seed, metavar="N")
    morph.add_argument("--to-texture-seed", type=shared.seed, metavar="N")
    morph.add_argument("--frames", type=number(int, 2, 256), metavar="N")


def _add_studio(add: AddCommand) -> None:
    studio = add("studio", "studio.studio", "compose a picture in the browser")
    shared.add_classes(studio, required=False)
    studio.add_argument("--port", type=number(int, 0, 65535), default=8600)
    studio.add_argument("--no-browser", action="store_true", help="only print the address")
    shared.add_model_source(studio)

    render = add("render", "studio.render", "make the picture of a studio scene file")
    render.add_argument("scene", type=Path)
    render.add_argument("-o", "--output", type=Path, metavar="OUT", help="default: SCENE as .png")
    render.add_argument("--latest", action="store_true", help="even with other models than its own")
    shared.add_model_source(render)


def _add_synthesis(add: AddCommand) -> None:
    command = add("synthesize", "synthesize.synthesize", "make a labelled data set")
    shared.add_classes(command, required=True)
    command.add_argument("--backgrounds", type=Path, required=True, metavar="DIR")
    command.add_argument("--count", type=number(int, 1, 10**8), required=True, help="of pictures")
    shared.add_output(command, "the data set's folder")
    command.add_argument(
        "--objects",
        type=shared.span(int, 0, 100),
        default=(1, 1),
        metavar="MIN,MAX",
        help="in a picture (default: 1)",
    )
    command.add_argument(
        "--size",
        type=shared.span(float, 0.001, 10),
        metavar="MIN,MAX",
        help="a box's longer side over the photo's shorter one (default: as in training)",
    )
    command.add_argument(
        "--region",
        type=shared.span(float, 0, 1, count=4),
        metavar="L,T,R,B",
        help="where centres fall, as shares of the photo (default: as in training)",
    )
    command.add_argument("--format", choices=["coco", "yolo"], default="coco")
    command.add_argument("--image-format", choices=["jpg", "png"], default="jpg")
    command.add_argument("--seed", type=shared.seed, default=0)
    command.add_argument(
        "--shard", type=shared.shard, default=(1, 1), metavar="K/N", help="make the K-th of N parts"
    )
    command.add_argument("--workers", type=number(int, 1, 256), help="default: one for each core")
    shared.add_variety(command)
    shared.add_model_source(command)


def _add_training(add: AddCommand) -> None:
    inspect = add("inspect", "inspect.inspect", "show what a data set holds, before training")
    inspect.add_argument("--data", type=Path, required=True, help="a folder or a COCO JSON file")
    shared.add_class(inspect, required=False)
    inspect.add_argument("--json", action="store_true", help="print JSON instead of a table")
    inspect.add_argument(
        "-o", "--output", type=Path, metavar="OUT", help="the contact sheet (default: in the cache)"
    )
    shared.add_filters(inspect)

    both = add("train", "train.train", "train both stages of a class, then export it")
    both.set_defaults(stages=("mask", "texture"))
    _add_stamp_training(both)
    shared.add_folder(both, "models")
    for stage in ("mask", "texture"):
        command = add(f"train-{stage}", "train.train", f"train the {stage} stage alone")
        command.set_defaults(stages=(stage,), models=None)
        _add_stamp_training(command)

    export = add("export", "export.export", "write trained classes as SavedModels")
    shared.add_class(export, required=False)
    shared.add_folder(export, "runs")
    shared.add_folder(export, "models")
    export.add_argument(
        "--server-root", metavar="PATH", help="where the server sees the models (first: /models)"
    )


def _add_stamp_training(command: argparse.ArgumentParser) -> None:
    shared.add_training(command)
    shared.add_training_data(command, "vgg16", "resnet18")
    command.add_argument(
        "--init",
        metavar="SOURCE",
        help="fine-tune from runs/CLASS, models/CLASS or a bundled class",
    )


def _add_evaluation(add: AddCommand) -> None:
    command = add("evaluate", "evaluate.evaluate", "score an export on the validation split")
    shared.add_class(command)
    command.add_argument("--data", type=Path, required=True, help="a folder or a COCO JSON file")
    command.add_argument("--backgrounds", type=Path, metavar="DIR", help="photos without the class")
    command.add_argument("--count", type=number(int, 2, 10_000), default=200, help="of stamps")
    command.add_argument(
        "--compare", type=Path, nargs="+", default=[], metavar="DIR", help="other models folders"
    )
    command.add_argument("--quick", action="store_true", help="of the KIDs, the models' object KID")
    command.add_argument("--json", action="store_true", help="print JSON instead of a table")
    command.add_argument(
        "-o", "--output", type=Path, metavar="HTML", help="the report (default: in the cache)"
    )
    command.add_argument("--inception-weights", type=Path, metavar="FILE", help="in timm's layout")
    shared.add_val_fraction(command)
    shared.add_filters(command)
    shared.add_model_source(command)


def _add_serving(add: AddCommand) -> None:
    serve = add("serve", "serve.serve", "serve models over TF Serving's gRPC API")
    serve.add_argument("--models", type=Path, metavar="DIR", help="default: ./models")
    serve.add_argument("--port", type=number(int, 0, 65535), default=8500)
    serve.add_argument("--host", default="127.0.0.1", help="there is no authentication")
    serve.add_argument(
        "--tensor-content", action="store_true", help="reply with raw bytes, not typed fields"
    )
