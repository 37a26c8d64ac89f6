"""Picking one class from a file of COCO's size, and training on 25,000 instances."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measuring import PRODUCT, photo_of_size, run_measured, show

OURS = """import sys, pathlib
from tf_stamps.data.sources import read_catalogue
assert len(read_catalogue(pathlib.Path(sys.argv[1]), "class 7")["class 7"]) == 10750"""
THEIRS = """import sys
from pycocotools.coco import COCO
coco = COCO(sys.argv[1])
assert len(coco.loadAnns(coco.getAnnIds(catIds=coco.getCatIds(["class 7"])))) == 10750"""


def write_coco(path: Path, images: int, annotations: int, classes: int) -> None:
    """Polygons of 30 points, which give COCO's own 450 MB or so."""
    random, angles = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 30, endpoint=False)
    circle = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    rings = [(320, 240) + circle * random.uniform(100, 150, (30, 1)) for _ in range(1009)]
    outlines = [
        json.dumps([ring.round(2).ravel().tolist()], separators=(",", ":")) for ring in rings
    ]
    listed = [
        {"id": i, "file_name": f"{i}.jpg", "width": 640, "height": 480} for i in range(images)
    ]
    categories = [{"id": number, "name": f"class {number}"} for number in range(classes)]
    with path.open("w") as file:
        file.write(json.dumps({"images": listed, "categories": categories})[:-1])
        file.write(', "annotations": [')
        for number in range(annotations):
            file.write(
                f'{"," * bool(number)}{{"segmentation":{outlines[number % 1009]},"area":9000.5,'
                f'"iscrowd":0,"image_id":{number % images},"bbox":[170.0,90.0,300.0,300.0],'
                f'"category_id":{number % classes},"id":{number}}}'
            )
        file.write("]}")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, photo = Path(name), photo_of_size(640, 480)
        (folder / "coco" / "images").mkdir(parents=True)
        write_coco(large := folder / "coco" / "instances.json", 120_000, 860_000, 80)
        for number in range(120_000):
            (folder / "coco" / "images" / f"{number}.jpg").touch()
        figures = {
            "file_mb": large.stat().st_size >> 20,
            "ours": run_measured(sys.executable, "-c", OURS, large),
            "pycocotools": run_measured(sys.executable, "-c", THEIRS, large),
        }

        (data := folder / "data").mkdir()
        write_coco(data / "instances.json", 2500, 25_000, 1)
        for number in range(2500):
            photo.save(data / f"{number}.jpg", comment=str(number))
        options = ("--class", "class 0", "--data", data, "--runs", folder / "runs", "--steps", 10)
        for start, stage in (("first_start", "mask"), ("second_start", "texture")):
            command = (*PRODUCT, f"train-{stage}", *options)
            figures[start] = run_measured(*command, TF_STAMPS_CACHE=str(folder / "cache"))
        show(figures)


if __name__ == "__main__":
    main()
