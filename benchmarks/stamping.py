"""Stamping through the API and the command line, beside a peer that is timed in the same run.

A peer command prints {"precision": ..., "seconds_per_sample": {"stamp": ...}}.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from PIL import Image

from benchmarks.measuring import PRODUCT, median_ms, photo_of_size, run_measured, show
from tf_stamps import Result, Stamper, photos


def finished(result: Result) -> tuple[Image.Image, Image.Image]:
    return result.image, result.mask  # which are made on first use


def warm_figures() -> dict[str, float]:
    photo, box = photo_of_size(640, 480), (200, 150, 400, 350)
    with Stamper.load("horse") as stamper:
        mask = stamper.stamp(photo, box).mask
        return {
            "stamp_200": median_ms(lambda: finished(stamper.stamp(photo, box))),
            "stamp_450": median_ms(lambda: finished(stamper.stamp(photo, (90, 20, 540, 470)))),
            "retexture_200": median_ms(lambda: finished(stamper.retexture(photo, mask))),
            "insert_200": median_ms(lambda: finished(stamper.insert(photo, mask, box))),
            "16_variants_200": median_ms(
                lambda: list(map(finished, stamper.variants(photo, box, [(None, None)] * 16))), 10
            ),
        }


def cold_figures(folder: Path) -> dict[str, Any]:
    def best(*command: object) -> dict[str, float]:
        return min((run_measured(*command) for _ in range(5)), key=lambda run: run["seconds"])

    small, large, output = (folder / name for name in ("small.jpg", "large.jpg", "out.jpg"))
    photos.save_picture(photo_of_size(640, 480), small)
    photos.save_picture(photo_of_size(8660, 5774), large)
    stamp = (*PRODUCT, "stamp", "--class", "horse", "-o", output, "--box")
    copy = "import sys; from PIL import Image; "
    copy += "Image.open(sys.argv[1]).save(sys.argv[2], quality=95, subsampling=0)"
    return {
        "help": best(*PRODUCT, "--help"),
        "import_tensorflow": best(sys.executable, "-c", "import tensorflow"),
        "stamp_small": best(*stamp, "200,150,400,350", small),
        "stamp_small_450": best(*stamp, "90,20,540,470", small),
        "stamp_50_megapixels": best(*stamp, "3000,2000,5000,3600", large),
        "decode_and_save_50_megapixels": best(sys.executable, "-c", copy, large, output),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", action="append", default=[], metavar="COMMAND")
    peers = [json.loads(subprocess.check_output(shlex.split(c))) for c in parser.parse_args().peer]
    # Cold first: a child's peak memory starts from its parent's.
    with tempfile.TemporaryDirectory() as folder:
        figures: dict[str, Any] = {"cold": cold_figures(Path(folder))}
    figures["warm_ms"] = warm = warm_figures()
    if peers:
        figures["peer_ms"] = {
            p["precision"]: 1000 * p["seconds_per_sample"]["stamp"] for p in peers
        }
        best_peer = min(figures["peer_ms"].values())
        figures["times_faster"] = {
            k: round(best_peer / warm[k]) for k in ("stamp_200", "stamp_450")
        }
    show(figures)


if __name__ == "__main__":
    main()
