"""Small data sets that the tests draw, and ways to run the product."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from tf_stamps.commands.main import run

ROOT = Path(__file__).parents[1]
TINY = ROOT / "configs" / "tiny.toml"
PAPER = ROOT / "configs" / "paper.toml"
PARTS_PAPER = ROOT / "configs" / "parts-paper.toml"
SHARED_DATA = ROOT.parent / "shared" / "data"
SQUARE = [10, 10, 30, 10, 30, 30, 10, 30]


def cli(*arguments):
    try:
        return run([str(argument) for argument in arguments])
    except SystemExit as stop:
        return stop.code


def error_of(capsys, *arguments):
    """The one line with which a command fails."""
    capsys.readouterr()
    assert cli(*arguments) in (1, 2)
    lines = capsys.readouterr().err.splitlines()
    assert [line for line in lines if line.startswith("error: ")] == lines[-1:]
    return lines[-1]


@contextmanager
def process(*arguments, **environment):
    """The command line in a process of its own, which never outlives the block."""
    child = subprocess.Popen(
        [sys.executable, "-m", "tf_stamps", *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": str(ROOT)} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    try:
        yield child
    finally:
        child.kill()
        child.communicate()


def blob(seed, size=(64, 48)):
    """A photo of a red triangle on noise, and its mask."""
    random = np.random.default_rng(seed)
    corners = np.array([(10, 10), (50, 14), (26, 38)]) + random.integers(-3, 4, (3, 2))
    mask = Image.new("L", size)
    ImageDraw.Draw(mask).polygon([tuple(corner) for corner in corners], 255)
    photo = Image.fromarray(random.integers(0, 120, (size[1], size[0], 3), np.uint8))
    photo.paste((230, int(random.integers(100)), 20), mask=mask)
    return photo, mask


def save(image, path, **options):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(path, **options)
    return path


def write_mask_folder(folder, count):
    for index in range(count):
        for name, image in zip(("images", "masks"), blob(index), strict=True):
            save(image, Path(folder) / name / f"{index}.png")
    return Path(folder)


def write_cub(folder, count):
    """Triangles in CUB's layout, with two landmarks. The last third is the test split."""
    files = dict.fromkeys(["images", "bounding_boxes", "train_test_split", "parts/part_locs"], "")
    for index in range(count):
        photo, mask = blob(index)
        save(photo, Path(folder) / "images" / "a kind" / f"{index}.png")
        left, top, right, bottom = mask.getbbox()
        files["images"] += f"{index} a kind/{index}.png\n"
        files["bounding_boxes"] += f"{index} {left}.0 {top}.0 {right - left}.0 {bottom - top}.0\n"
        files["train_test_split"] += f"{index} {int(index < 2 * count / 3)}\n"
        files["parts/part_locs"] += f"{index} 1 {left} {top} 1\n{index} 2 0 0 0\n"
    (Path(folder) / "parts").mkdir()
    for name, text in files.items():
        (Path(folder) / f"{name}.txt").write_text(text)
    return Path(folder)


def coco_json(file_names, segmentation=(SQUARE,), name="cat", size=(64, 48), **fields):
    return {
        "images": [
            {"id": index, "file_name": file_name, "width": size[0], "height": size[1]}
            for index, file_name in enumerate(file_names)
        ],
        "annotations": [
            {"id": i, "image_id": i, "category_id": 0, "segmentation": segmentation} | fields
            for i in range(len(file_names))
        ],
        "categories": [{"id": 0, "name": name}],
    }


def write_json(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")
    return path


def turned(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif
