"""Argument types, and the groups of options that several commands share."""

import argparse
import math
import operator
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

AddCommand = Callable[[str, str, str], argparse.ArgumentParser]  # name, handler, summary


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)
        # So that a box which overhangs the left edge, "-20,0,90,70", is not taken for an option.
        self._negative_number_matcher = re.compile(r"^-\d")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message}. See `{self.prog} --help`.\n")


def subcommands(parser: argparse.ArgumentParser) -> AddCommand:
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, handler: str, summary: str) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary)
        command.set_defaults(handler=handler)
        return command

    return add


def number(kind: type, low: float, high: float = math.inf) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        try:
            value = kind(text)
        except ValueError:
            value = math.nan
        if not low <= value <= high or value == math.inf:
            span = f"{low:g} or more" if high == math.inf else f"{low:g} to {high:g}"
            noun = "whole number" if kind is int else "number"
            raise argparse.ArgumentTypeError(f"needs a {noun}, {span}, not {text!r}")
        return value

    return parse


def numbers(form: str) -> Callable[[str], tuple[float, ...]]:
    """As many comma-separated numbers as `form` names."""

    def parse(text: str) -> tuple[float, ...]:
        try:
            values = tuple(float(part) for part in text.split(","))
        except ValueError:
            values = ()
        if len(values) != form.count(",") + 1 or not all(map(math.isfinite, values)):
            raise argparse.ArgumentTypeError(f"needs {form}, not {text!r}")
        return values

    return parse


def span(kind: type, low: float, high: float, count: int = 2) -> Callable[[str], tuple[Any, ...]]:
    """Lower ends and then upper ends, as in MIN,MAX or L,T,R,B. A lone number is both ends."""

    def parse(text: str) -> tuple[Any, ...]:
        values = tuple(map(number(kind, low, high), text.split(",")))
        values *= 2 if len(values) == 1 else 1
        if len(values) != count or any(map(operator.gt, values, values[count // 2 :])):
            raise argparse.ArgumentTypeError(
                f"needs {count} numbers, low before high, not {text!r}"
            )
        return values

    return parse


def shard(text: str) -> tuple[int, ...]:
    return span(int, 1, math.inf)(text.replace("/", ",") if "/" in text else f"{text},")


def for_part(value: Callable[[str], Any], form: str) -> Callable[[str], tuple[int, Any]]:
    def parse(text: str) -> tuple[int, Any]:
        part, sign, rest = text.partition("=")
        if not (sign and part.isdecimal()):
            raise argparse.ArgumentTypeError(f"needs {form}, with K a part's number, not {text!r}")
        return int(part), value(rest)

    return parse


seed = number(int, 0, 2**63 - 1)
share = number(float, 0, 1)


def add_class(parser: argparse.ArgumentParser, required: bool = True) -> None:
    parser.add_argument(
        "--class", dest="class_name", required=required, metavar="NAME", help="the object class"
    )


def add_classes(parser: argparse.ArgumentParser, required: bool) -> None:
    parser.add_argument(
        "--class",
        dest="class_names",
        action="append",
        required=required,
        metavar="NAME",
        help="an object class; repeat it for several",
    )


def add_box(parser: argparse.ArgumentParser, required: bool = True) -> None:
    parser.add_argument(
        "--box",
        required=required,
        type=numbers("LEFT,TOP,RIGHT,BOTTOM"),
        metavar="L,T,R,B",
        help="in pixels of the photo as a viewer shows it; right and bottom are exclusive",
    )


def add_output(parser: argparse.ArgumentParser, what: str) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help=what)


def add_variety(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--variety",
        type=number(float, 0, 2),
        default=1.0,
        help="below 1 keeps to typical objects, above 1 risks odd ones (default: 1)",
    )


def add_model_source(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("models (default: ./models, then the bundled ones)")
    where = group.add_mutually_exclusive_group()
    where.add_argument("--models", type=Path, metavar="DIR", help="a folder of exports")
    where.add_argument("--server", metavar="HOST:PORT", help="a TF Serving server")
    group.add_argument("--model-version", type=number(int, 0, 2**63 - 1), metavar="N")
    group.add_argument(
        "--timeout", type=number(float, 0.001), default=30, help="seconds for each server call"
    )
    group.add_argument("--tls", action="store_true", help="reach the server over TLS")
    group.add_argument("--tls-roots", type=Path, metavar="PEM", help="TLS with these certificates")


def add_training(parser: argparse.ArgumentParser) -> None:
    add_class(parser)
    add_folder(parser, "runs")
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument(
        "--minutes", type=number(float, 0.001), help="in all, counting earlier runs"
    )
    budget.add_argument("--steps", type=number(int, 1), help="for each stage, counting likewise")
    parser.add_argument("--seed", type=number(int, 0, 2**31 - 1), help="default: the config's")
    parser.add_argument("--precision", choices=["auto", "float32", "bfloat16"], default="auto")
    parser.add_argument("--checkpoint-seconds", type=number(float, 0), default=60, metavar="S")


def add_training_data(parser: argparse.ArgumentParser, *networks: str) -> None:
    parser.add_argument(
        "--data",
        type=Path,
        help="a folder or a COCO JSON file (default: the run's, else COCO 2017)",
    )
    add_val_fraction(parser)
    for network in networks:
        parser.add_argument(
            f"--{network}-weights", type=Path, metavar="FILE", help="in place of the download"
        )
    add_filters(parser)


def add_config(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, metavar="FILE", help="TOML settings")


def add_filters(parser: argparse.ArgumentParser) -> None:
    add_config(parser)
    group = parser.add_argument_group("instance filters (default: the config's)")
    group.add_argument("--min-area", type=share, metavar="SHARE", help="of the photo")
    group.add_argument(
        "--min-piece-share", type=share, metavar="SHARE", help="of a mask, in its largest piece"
    )
    group.add_argument(
        "--border", choices=["polygons", "all", "off"], help="off keeps cut-off objects"
    )


def add_val_fraction(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--val-fraction",
        type=number(float, 0, 0.99),
        metavar="SHARE",
        help="re-split: hold out this share of the photos (default: the data's split, else 0.2)",
    )


def add_folder(parser: argparse.ArgumentParser, name: str) -> None:
    parser.add_argument(
        f"--{name}", type=Path, default=Path(name), metavar="DIR", help=f"default: ./{name}"
    )
