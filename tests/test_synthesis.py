import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from PIL import Image
from pycocotools.coco import COCO

from tests.support import cli, coco_json, error_of, save, write_json
from tf_stamps.config.stamps import Filters
from tf_stamps.data.annotations import PhotoLayout
from tf_stamps.data.coco_outlines import draw_polygons
from tf_stamps.data.screening import screen
from tf_stamps.data.sources import read_catalogue
from tf_stamps.geometry import Box
from tf_stamps.stamping.results import Result
from tf_stamps.synthesis.backgrounds import Label
from tf_stamps.synthesis.labels import single_polygon
from tf_stamps.synthesis.pictures import visible_labels

COMMAND = ("synthesize", "--class", "horse", "--backgrounds", "scenes", "--count", 6, "-o", "set")
SEVERAL = ("--class", "butterfly", "--objects", "2,3", "--image-format", "png")


@pytest.fixture(autouse=True)
def backgrounds():
    save(Image.new("RGB", (160, 120), (0, 0, 255)), "scenes/a.png")


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_pycocotools_and_the_trainer_read_masks_that_are_the_object_s_pixels():
    assert not cli(*COMMAND, "--image-format", "png", "--size", "0.6,0.8", "--region", "0,0,1,1")
    coco = COCO("set/annotations.json")
    assert len(coco.imgs) == len(coco.anns) == 6 and Path("set/contact-sheet.jpg").exists()
    for annotation in coco.anns.values():
        mask = coco.annToMask(annotation) > 0
        pixels = np.asarray(
            Image.open(f"set/images/{coco.imgs[annotation['image_id']]['file_name']}")
        )
        changed, box = (pixels != (0, 0, 255)).any(axis=2), Box.around(mask)
        assert changed[mask].all() and changed.sum() < 1.25 * mask.sum()
        assert (annotation["area"], annotation["bbox"]) == (mask.sum(), [*box[:2], *box.size])
        assert 0.6 * 120 - 3 <= max(box.size) <= 0.8 * 120
    annotations = read_catalogue(Path("set"))["horse"]
    assert len(list(screen(annotations, Filters(), id, Counter()))) == 6


def test_a_pixel_belongs_to_what_gives_it_half_its_colour():
    def stamp(*alphas):
        cutout = Image.fromarray(np.uint8([[[0, 0, 0, alpha] for alpha in alphas]]))
        return Result(None, cutout, Box(0, 0, 5, 1), 0, 0, 1)

    stamps = [("back", stamp(127, 128, 255, 255, 160)), ("front", stamp(0, 0, 127, 128, 100))]
    behind = [Label("old", np.ones((1, 5), bool)), Label("hidden", np.arange(5)[None] == 3)]
    assert [
        (name, list(pixels[0])) for name, pixels, *_ in visible_labels(behind, stamps, (5, 1))
    ] == [
        ("old", [1, 0, 0, 0, 0]),
        ("back", [0, 1, 1, 0, 0]),
        ("front", [0, 0, 0, 1, 0]),
    ]


def test_shards_workers_and_resuming_give_the_same_files():
    assert not cli(*COMMAND, *SEVERAL)
    for shard in ("1/2", "2/2"):
        assert not cli(*COMMAND, *SEVERAL, "-o", shard[0], "--shard", shard, "--workers", 1)
        shutil.copytree(shard[0], "merged", dirs_exist_ok=True)
    assert len(COCO("1/annotations.json").imgs) == 3
    Path("merged/records/00000003.record").unlink()
    untouched = Path("merged/images/00000002.png").stat().st_mtime_ns
    assert not cli(*COMMAND, *SEVERAL, "-o", "merged")
    assert contents("merged") == contents("set")
    assert Path("merged/images/00000002.png").stat().st_mtime_ns == untouched


def test_the_backgrounds_own_annotations_are_kept_and_occluded(capsys):
    whole = [[0, 0, 160, 0, 160, 120, 0, 120]]
    content = coco_json(["a.png", "broken.png"], whole, "Lawn", (160, 120))
    first = content["annotations"][0]
    content["annotations"] += [
        first | {"iscrowd": 1},
        first | {"segmentation": [], "bbox": [0, 0, 160, 2]},
    ]
    write_json("scenes/labels.json", content)
    Path("scenes/broken.png").write_text("no picture")
    assert not cli(*COMMAND, *SEVERAL)
    assert "broken.png: unreadable photo" in capsys.readouterr().err
    coco = COCO("set/annotations.json")
    assert [category["name"] for category in coco.cats.values()] == ["horse", "butterfly", "Lawn"]
    for lawn, crowd, box, *stamps in coco.imgToAnns.values():
        cover = sum(coco.annToMask(annotation) for annotation in [lawn, *stamps])
        assert stamps and cover.max() == 1 and cover.mean() > 0.99
        assert (crowd["iscrowd"], crowd["area"]) == (1, lawn["area"])
        assert (box["segmentation"], box["bbox"]) == ([], [0, 0, 160, 2])


def test_yolo_labels_hold_the_same_masks():
    assert not cli(*COMMAND, *SEVERAL) and not cli(
        *COMMAND, *SEVERAL, "-o", "y", "--format", "yolo"
    )
    coco, yolo, layout = (
        read_catalogue(Path("set")),
        read_catalogue(Path("y")),
        PhotoLayout((160, 120)),
    )
    assert coco.keys() == yolo.keys() == {"horse", "butterfly"}
    for name in coco:
        for exact, polygon in zip(coco[name], yolo[name], strict=True):
            assert np.array_equal(exact.outline.draw(layout), polygon.outline.draw(layout))


@given(arrays(bool, (9, 9)).filter(np.any))
def test_one_polygon_keeps_every_piece_and_hole(mask):
    assert np.array_equal(draw_polygons([single_polygon(mask).ravel()], (9, 9), (9, 9)), mask)


def test_another_data_set_is_never_overwritten(capsys):
    assert not cli(*COMMAND)
    before = contents("set")
    assert "other seed" in error_of(capsys, *COMMAND, "--seed", 1)
    assert "not empty" in error_of(capsys, *COMMAND, "-o", "set/images")
    assert "part of the backgrounds" in error_of(capsys, *COMMAND, "-o", "scenes/out")
    assert "No photos" in error_of(capsys, *COMMAND, "--backgrounds", "nowhere")
    assert "low before high" in error_of(capsys, *COMMAND, "--shard", "3/2")
    assert contents("set") == before
