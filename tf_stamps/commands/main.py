"""Running a command line: parse, call, and turn failures into one line."""

import importlib
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from tf_stamps.commands.parser import build_parser
from tf_stamps.errors import StampError, UnusualBoxWarning
from tf_stamps.runtime import own_process


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    # A class name that the terminal cannot show must not end the command.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    own_process()
    sys.exit(run(sys.argv[1:] if arguments is None else arguments))


def run(arguments: Sequence[str]) -> int:
    options = build_parser().parse_args(arguments)
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    # Imported only now, so that --help and mistyped options never wait for TensorFlow.
    module, function = options.handler.split(".")
    handler = getattr(importlib.import_module(f"tf_stamps.commands.{module}"), function)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", UnusualBoxWarning)
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
            return int(handler(options) or 0)
    except StampError as error:
        say(f"error: {error}")
    except OSError as error:
        where = f": {error.filename!r}" if error.filename else ""
        say(f"error: {error.strerror or error}{where}. Check the path and its permissions.")
    except KeyboardInterrupt:
        say("Interrupted.")
        return 130
    return 1


def say(line: str) -> None:
    """Remarks go to standard error, which keeps standard output for results."""
    print(line, file=sys.stderr, flush=True)
