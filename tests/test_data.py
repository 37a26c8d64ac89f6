import json
import os
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from pycocotools import mask as coco_mask

from tests.support import (
    SHARED_DATA,
    SQUARE,
    TINY,
    blob,
    cli,
    coco_json,
    error_of,
    save,
    turned,
    write_json,
    write_mask_folder,
)
from tf_stamps import photos
from tf_stamps.config import load_config
from tf_stamps.config.stamps import Filters
from tf_stamps.data import coco
from tf_stamps.data.annotations import PhotoLayout
from tf_stamps.data.coco_outlines import CocoOutline
from tf_stamps.data.loading import load_annotations, load_examples
from tf_stamps.data.screening import screen

CONFIG = load_config(TINY)


def read(path=".", name="cat", **filters):
    """The usable instances, and the count of the others by reason."""
    dropped, filters = Counter(), Filters(**filters)
    annotations = load_annotations(Path(path), name, filters, print)
    return list(screen(annotations, filters, lambda found: found, dropped)), dict(dropped)


def boxes(found):
    return [tuple(item.instance.box) for item in found]


def rle(mask):
    encoded = coco_mask.encode(np.asfortranarray(mask, np.uint8))
    return encoded | {"counts": encoded["counts"].decode()}


def rectangles(*edges):
    mask = np.zeros((48, 64), bool)
    for left, top, right, bottom in edges:
        mask[top:bottom, left:right] = True
    return mask


@pytest.mark.parametrize(
    ("annotations", "photo", "listed"),
    [
        ("annotations/instances_{}2017.json", "{}2017/a.jpg", "a.jpg"),  # COCO
        ("annotations/instances_{}.json", "images/{}/a.jpg", "a.jpg"),  # CVAT, Datumaro
        ("{}/_annotations.coco.json", "{}/a.jpg", "a.jpg"),  # Roboflow
        ("{}/labels.json", "{}/data/a.jpg", "a.jpg"),  # FiftyOne
        ("{}/annotations.json", "{}/JPEGImages/a.jpg", "JPEGImages\\a.jpg"),  # LabelMe
        ("{}/result.json", "{}/images/a.jpg", "/label-studio/data/upload/1/a.jpg"),
        ("{}.json", "pictures/{}/café 1.jpg", "C:\\Users\\me\\Cafe\u0301%201.JPG"),
    ],
)
def test_each_tool_s_layout_gives_photos_and_splits(annotations, photo, listed):
    for seed, split in enumerate(("train", "val")):
        write_json(annotations.format(split), coco_json([listed]))
        save(blob(seed)[0], photo.format(split))
    found, dropped = read()
    assert not dropped and boxes(found) == [(10, 10, 30, 30)] * 2
    assert [(item.annotation.photo, item.annotation.held_out) for item in found] == [
        (Path(photo.format(split)).absolute(), split == "val") for split in ("train", "val")
    ]
    assert read(annotations.format("val"))[0][0].annotation == found[1].annotation


def test_a_missing_photo_is_not_replaced_by_its_namesake():
    write_json("result.json", coco_json(["left/a.jpg", "right/a.jpg"]))
    save(blob(0)[0], "images/right/a.jpg")
    found, dropped = read()
    assert len(found) == 1 and dropped == {"its photo is missing": 1}


@given(arrays(bool, st.tuples(st.integers(1, 40), st.integers(1, 40))))
def test_compressed_rle_decodes_as_pycocotools_encoded_it(mask):
    outline = CocoOutline(json.dumps(rle(mask)).encode(), None)
    assert np.array_equal(outline.draw(PhotoLayout(mask.shape[::-1])), mask)


@pytest.mark.parametrize(
    "segmentation",
    [
        SQUARE,
        [SQUARE, [1, 1, 2, 2]],
        rle(rectangles((10, 10, 30, 30))),
        rle(rectangles((10, 10, 30, 30), (50, 40, 52, 42))),
        {"size": [48, 64], "counts": [490, *[20, 28] * 19, 20, 1650]},
    ],
)
def test_every_form_of_segmentation_gives_the_same_instance(segmentation):
    write_json("a.json", coco_json([save(blob(0)[0].convert("L"), "a.jpg").name], segmentation))
    (found,), _ = read()
    assert found.instance.box == (10, 10, 30, 30) and np.asarray(found.instance.mask).all()


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"segmentation": []}, "without a segmentation"),
        ({"segmentation": None, "bbox": [1, 2, 3, 4]}, "without a segmentation"),
        ({"segmentation": [[1, 1, 9, 9]]}, "three points"),
        ({"segmentation": [[1, 1, 9, 9, 1e12, 4]]}, "outside its photo"),
        ({"segmentation": "circle"}, "malformed"),
        ({"segmentation": {"size": [48, 64], "counts": [5, 5]}}, "do not fit"),
        ({"segmentation": {"size": [48, 64], "counts": "ooooooooooooooo1"}}, "do not fit"),
        ({"segmentation": rle(np.ones((20, 64)))}, "other proportions"),
        ({"iscrowd": 1}, "crowd"),
        ({"image_id": 77}, "image id"),
        ({"segmentation": [[9, 9, 12, 9, 12, 12]]}, "too small"),
        ({"segmentation": [[3, 9, 30, 9, 30, 30]]}, "cut off"),
        ({"segmentation": rle(rectangles((0, 9, 30, 30)))}, "cut off"),
        ({"segmentation": rle(rectangles((9, 9, 20, 20), (30, 30, 40, 40)))}, "pieces"),
    ],
)
def test_each_fault_is_a_counted_and_named_skip(fields, reason):
    write_json("a.json", coco_json([save(blob(0)[0], "a.jpg").name], **fields))
    found, dropped = read()
    assert not found and [(reason in key, count) for key, count in dropped.items()] == [(True, 1)]


def test_the_border_band_is_for_polygons_unless_the_config_says_all():
    write_json(
        "a.json", coco_json([save(blob(0)[0], "a.jpg").name], rle(rectangles((2, 9, 30, 30))))
    )
    assert read()[0] and not read(border="all")[0]


def test_a_truncated_photo_is_skipped_and_a_misnamed_one_is_read():
    write_json("a.json", coco_json(["cut.jpg", "png.jpg"]))
    Path("cut.jpg").write_bytes(photos.encoded(blob(0)[0], ".jpg")[:-900])
    save(blob(0)[0], "png.jpg", format="PNG")
    found, dropped = read()
    assert len(found) == 1 and dropped == {"unreadable photo": 1}


@pytest.mark.parametrize("form", ["polygon", "rle"])
@pytest.mark.parametrize(
    ("stored_turn", "orientation", "scale", "expected"),
    [
        (0, 1, 2, (20, 20, 60, 60)),  # resized after annotating
        (90, 6, 1, (10, 10, 30, 30)),  # annotated as shown
        (0, 6, 1, (18, 10, 38, 30)),  # annotated as stored
        (0, 8, 1, (10, 34, 30, 54)),
        (0, 3, 1, None),  # half a turn leaves no trace in the size
        (90, 1, 1, None),  # turned after annotating
    ],
)
def test_a_mask_is_never_silently_misaligned(form, stored_turn, orientation, scale, expected):
    mask = rectangles((10, 10, 30, 30))
    photo = Image.fromarray(mask).convert("RGB").resize((64 * scale, 48 * scale), 0)
    save(photo.rotate(stored_turn, expand=True), "a.png", exif=turned(orientation))
    write_json("a.json", coco_json(["a.png"], rle(mask) if form == "rle" else [SQUARE]))
    found, dropped = read()
    assert boxes(found) == ([expected] if expected else []) and bool(dropped) != bool(expected)
    assert all(np.asarray(item.photo.crop(item.instance.box)).all() for item in found)


def test_resaved_annotations_are_the_same_data():
    names = [save(blob(seed)[0], f"猫 {seed}.png").name for seed in range(5)]
    content = coco_json(names, name="Γάτα Ψιψίνα")
    clean = load_examples(write_json("a.json", content), "γάτα ψιψίνα", CONFIG, None, print)
    content["annotations"].reverse()
    text = json.dumps(content, indent=2, sort_keys=True)
    Path("a.json").write_text(text, "utf-8-sig", newline="\r\n")
    resaved = load_examples(Path("a.json"), "γάτα ψιψίνα".upper(), CONFIG, None, print)
    assert [split.digest() for split in resaved] == [split.digest() for split in clean]


def test_yolo_sets_are_read():
    for split in ("train", "val"):
        save(blob(0)[0], f"images/{split}/a.b.jpg")
        Path(f"labels/{split}").mkdir(parents=True)
        text = "1 0.25 0.25 0.75 0.25 0.75 0.75\n\n1 0.5 0.5 0.2 0.2\n0 0.1 0.1 0.2 0.2 0.1 0.2\n"
        Path(f"labels/{split}/a.b.txt").write_text(text, "utf-8-sig", newline="\r\n")
    for names in ("[no, Cat]", "{0: no, 1: Cat}"):
        Path("data.yaml").write_text(f"names: {names}")
        found, dropped = read()
        np.testing.assert_allclose(boxes(found), [(16, 12, 48, 36)] * 2, atol=1)
        assert [item.annotation.held_out for item in found] == [False, True]
        assert dropped == {"a box without a segmentation": 2}
    assert read("data.yaml", "no")[1] == {"too small": 2}


def test_each_colour_of_a_palette_mask_is_an_object():
    labels = rectangles((5, 5, 25, 25)) + 2 * rectangles((25, 5, 45, 25))
    mask = Image.fromarray((labels + 255 * rectangles((5, 25, 45, 27))).astype(np.uint8))
    mask.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0] + [224] * 759)
    save(mask, "masks/a_mask.png")
    save(blob(0)[0], "images/a.JPG")
    Path("images/._a.JPG").write_text("macOS")
    assert boxes(read()[0]) == [(5, 5, 25, 25), (25, 5, 45, 25)]


def test_tightly_cropped_cutouts_are_usable():
    photo, mask = blob(0)
    photo.putalpha(mask)
    save(photo.crop(mask.getbbox()), "a.png")
    save(blob(1)[0], "opaque.png")
    (found,), dropped = read()
    assert found.instance.mask == mask.crop(mask.getbbox())
    assert found.photo.crop(found.instance.box).getchannel("A") == found.instance.mask
    assert dropped == {"a picture without transparency": 1}


def test_splits_are_by_photo_and_can_be_redrawn():
    def sizes(fraction):
        splits = load_examples(Path("data"), "cat", CONFIG, fraction, print)
        assert not set.intersection(*({entry.photo for entry in s.entries} for s in splits))
        return [len(split) for split in splits]

    write_mask_folder("data/train", 10)
    assert sizes(None) == [8, 2] and sizes(0.5) == [5, 5] and sizes(0.99) == [1, 9]
    write_mask_folder("data/val", 1)  # the same photo as one for training
    assert sizes(None) == [9, 2] and sizes(0) == [11, 0]


def test_each_photo_is_decoded_once_until_the_data_changes(monkeypatch):
    opened, usual = [], photos.open_photo
    monkeypatch.setattr(photos, "open_photo", lambda path: opened.append(path) or usual(path))
    data = write_mask_folder("data", 3)
    first, second = (load_examples(data, "cat", CONFIG, 0, print)[0] for _ in range(2))
    assert len(opened) == 3 and first == second
    os.utime(save(blob(9)[1], "data/masks/0.png"), (1, 1))
    assert load_examples(data, "cat", CONFIG, 0, print)[0].digest() != first.digest()


def test_inspect_counts_draws_and_names_the_flag(capsys):
    write_json("a.json", coco_json([save(blob(0)[0], "a.jpg").name, "gone.jpg"], name="Cat"))
    assert not cli("inspect", "--data", ".", "--json", "-o", "sheet.png")
    counts = json.loads(capsys.readouterr().out)["classes"]["Cat"]
    assert (counts["instances"], counts["usable"]) == (2, 1) and Path("sheet.png").exists()
    assert not cli("inspect", "--data", "a.json", "--class", "cat", "--min-area", 0.5)
    assert "1 dropped: too small (relax with --min-area)" in capsys.readouterr().out


def test_bad_data_gets_one_line(capsys, monkeypatch):
    def refusal(*more):
        return error_of(capsys, "train", "--class", "cat", "--data", ".", *more)

    assert "Found no annotations" in refusal()
    assert "No data set at" in refusal("--data", "nowhere")
    write_json("a.json", {"shapes": [], "imagePath": "a.jpg"})
    assert "LabelMe" in refusal()
    Path("a.json").write_text('{"images": [')
    assert "not JSON" in refusal()
    write_json("a.json", coco_json(["a.jpg"]))
    assert "Nearest: 'cat'" in refusal("--class", "cats")
    assert "1 dropped: its photo is missing" in refusal()
    monkeypatch.setattr(coco, "MAX_ANNOTATION_BYTES", 10)
    assert "above the limit" in refusal()
    assert not Path("runs").exists()


@pytest.mark.skipif(not SHARED_DATA.exists(), reason="needs the sample exports")
@pytest.mark.parametrize(
    "sample",
    [
        "cvat_cars",
        "label_studio",
        "panopticapi_rle",
        "datumaro/coco_instances",
        "datumaro/coco_roboflow",
    ],
)
def test_real_exports_inspect_to_the_counts_in_their_json(sample, capsys):
    folder, expected = SHARED_DATA / "exports" / sample, Counter()
    for file in folder.rglob("*.json"):
        content = json.loads(file.read_text())
        names = {category["id"]: category["name"] for category in content["categories"]}
        expected.update(names[entry["category_id"]] for entry in content["annotations"])
    assert not cli("inspect", "--data", folder, "--json")
    classes = json.loads(capsys.readouterr().out)["classes"]
    assert Counter({name: counts["instances"] for name, counts in classes.items()}) == expected
