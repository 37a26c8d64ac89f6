"""Whole commands from a cold start: seconds and peak memory."""

import sys
from pathlib import Path

from benchmarks.measuring import PRODUCT, made_data, photo_of_size, run_measured, show
from tf_stamps import photos

Commands = dict[str, tuple[object, ...]]

_COPY = (
    "import sys, PIL.Image as I; I.open(sys.argv[1]).save(sys.argv[2], quality=95, subsampling=0)"
)
_PREPARE = """import sys, pathlib, tf_stamps.config as config, tf_stamps.data.loading as loading
loading.load_examples(pathlib.Path(sys.argv[1]), "horse", config.Config(), None, print)"""


def pictures(folder: Path) -> Commands:
    small, large, mask = (folder / name for name in ("small.jpg", "large.jpg", "mask.png"))
    photos.save_picture(photo_of_size(640, 480), small)
    photos.save_picture(photo_of_size(8660, 5774), large)
    horse, bird = (
        ("--class", name, "-o", folder / out)
        for name, out in (("horse", "out.jpg"), ("bird", "out.png"))
    )
    box, large_box = ("--box", "200,150,400,350"), ("--box", "3000,2000,5000,3600")
    run_measured(*PRODUCT, "stamp", small, *horse, *box, "--mask-out", mask)
    return {
        "--help": (*PRODUCT, "--help"),
        "import tensorflow": (sys.executable, "-c", "import tensorflow"),
        "stamp": (*PRODUCT, "stamp", small, *horse, *box),
        "stamp, 50 MP": (*PRODUCT, "stamp", large, *horse, *large_box),
        "Pillow alone, 50 MP": (sys.executable, "-c", _COPY, large, folder / "out.jpg"),
        "retexture": (*PRODUCT, "retexture", small, *horse, "--mask", mask),
        "insert": (*PRODUCT, "insert", small, *horse, *box, "--shape", mask),
        "parts segment": (*PRODUCT, "parts", "segment", small, *bird, *box),
    }


def jobs(folder: Path) -> Commands:
    """In order, since each reads what an earlier one wrote."""
    data, horse = made_data(folder), ("--class", "horse")
    runs, models = ("--runs", folder / "runs"), ("--models", folder / "models")
    synthesize = (*PRODUCT, "synthesize", *horse, "--backgrounds", folder / "backgrounds")
    return {
        "synthesize 1,000": (*synthesize, "--count", 1000, "-o", folder / "many"),
        "prepare 1,000": (sys.executable, "-c", _PREPARE, folder / "many"),
        "train-mask, one step": (
            *PRODUCT,
            "train-mask",
            *horse,
            *runs,
            "--data",
            data,
            "--steps",
            1,
        ),
        "train-texture, one step": (*PRODUCT, "train-texture", *horse, *runs, "--steps", 1),
        "export": (*PRODUCT, "export", *runs, *models),
        "evaluate --quick": (*PRODUCT, "evaluate", *horse, "--data", data, "--quick"),
    }


def main() -> None:
    folder = Path(sys.argv[1])
    quick = pictures(folder)
    # In turns, so that a drift in the machine's speed meets all alike.
    turns = [{name: run_measured(*command) for name, command in quick.items()} for _ in range(3)]
    figures = {
        name: min((t[name] for t in turns), key=lambda run: run["seconds"]) for name in quick
    }
    show(figures | {name: run_measured(*command) for name, command in jobs(folder).items()})


if __name__ == "__main__":
    main()
