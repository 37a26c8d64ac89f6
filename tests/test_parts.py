"""The bundled PartGAN, and the bundled stamps' parts."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from tests.support import SHARED_DATA, TINY, cli, error_of, save
from tf_stamps import Blend, Look, PartGan, Stamper, StampError, model_store, photos
from tf_stamps.data.boxes import read_cub, read_cub_landmarks
from tf_stamps.parts.sketches import filled_outline
from tf_stamps.serving.server import serving

PERCHED = Look(background=6, shape=0, pose=3, texture=5)
BOX = (60, 40, 260, 200)
OUTLINE = [(30, 60), (60, 30), (95, 45), (150, 90), (230, 170), (140, 150), (85, 125), (58, 72)]


@pytest.fixture(scope="module")
def bird():
    with PartGan.load("bird") as model:
        yield model


@pytest.fixture(scope="module")
def bird_photo(bird):
    """A drawn bird in a larger photo, its box, and its parts as they were drawn."""
    [drawn] = bird.generate([PERCHED])
    image, parts = (x.resize((384, 384)).crop((0, 0, 384, 370)) for x in (drawn.image, drawn.parts))
    return image, parts.getbbox(), np.asarray(parts)


def changed(first, second):
    return (np.asarray(first) != np.asarray(second)).any(axis=-1)


def test_the_bundled_partgan_is_small():
    folder = model_store.BUNDLED / "bird.PartGAN"
    assert sum(file.stat().st_size for file in folder.rglob("*")) < 15 * 10**6


def test_segmenting_a_drawn_bird_finds_the_parts_that_it_was_drawn_with(bird, bird_photo):
    photo, box, drawn = bird_photo
    found = np.asarray(bird.segment(photo, box).parts)
    assert np.mean((found == drawn)[(found > 0) | (drawn > 0)]) > 0.65
    assert set(np.unique(found)) == set(range(bird.description.part_count + 1))
    dropped = np.asarray(bird.segment(photo, box, drop_parts=[2]).parts)
    assert np.array_equal(dropped, np.where(found == 2, 0, found))


@pytest.mark.skipif(not (SHARED_DATA / "birds").exists(), reason="needs real birds")
def test_one_part_holds_the_crowns_of_real_test_birds(bird):
    landmarks, holders = read_cub_landmarks(SHARED_DATA / "birds"), []
    for annotation in [a for a in read_cub(SHARED_DATA / "birds") if a.held_out][::12]:
        x, y, is_visible = landmarks[annotation.outline.image_id][4]
        if is_visible:
            holders.append(
                bird.segment(annotation.photo, annotation.outline.box).parts.getpixel((x, y))
            )
    assert np.bincount(holders)[1:].max() > 0.75 * len(holders)


def test_changing_one_part_of_a_bird_changes_no_pixel_outside_it(bird, bird_photo):
    photo, box, _ = bird_photo
    target, [plain] = bird.read(photo, box), bird.generate([PERCHED])
    for part in range(1, bird.description.part_count + 1):
        [drawn] = bird.generate([Look(**vars(PERCHED) | {"parts": {part: 58}})])
        for before, after in ((plain.image, drawn), (photo, bird.transfer(target, {part: 58}))):
            inside, moved = np.asarray(after.parts) == part, changed(before, after.image)
            assert not moved[~inside].any() and moved[inside].mean() > 0.7


def test_each_factor_changes_only_its_own_side_of_the_picture(bird):
    changes = [{}, {"background": 2}, {"texture": 58}, {"texture": Blend(5, 58, 0)}]
    plain, moved, repainted, same = bird.generate([Look(**vars(PERCHED) | x) for x in changes])
    on_bird = np.asarray(plain.parts) > 0
    assert not changed(plain.image, repainted.image)[~on_bird].any()
    assert changed(plain.image, moved.image)[on_bird].mean() < 0.3  # its soft edge
    assert np.abs(np.asarray(plain.image, int) - same.image).max() <= 1


def test_a_reference_lends_its_colours(bird, bird_photo):
    photo, box, _ = bird_photo
    for code in (5, 15, 58):
        [model] = bird.generate([Look(**vars(PERCHED) | {"texture": code})])
        reference = bird.read(model.image, model.parts.getbbox())
        [copy] = bird.generate([Look(pose=bird.read(photo, box), texture=reference)])
        colours = [np.asarray(x.image)[np.asarray(x.parts) > 0].mean(axis=0) for x in (model, copy)]
        assert np.abs(np.subtract(*colours)).max() < 25


@pytest.mark.parametrize(
    ("mode", "paper", "ink"),
    [("L", 255, 90), ("RGB", "black", "white"), ("RGBA", (0, 0, 0, 0), "black")],
)
def test_a_sketch_with_a_gap_gives_the_silhouette_on_any_paper(mode, paper, ink):
    sketch, solid = Image.new(mode, (256, 200), paper), Image.new("L", (256, 200))
    ImageDraw.Draw(sketch).line([*OUTLINE, (35, 62)], ink, 2)
    ImageDraw.Draw(solid).polygon(OUTLINE, 255)
    found, expected = (filled_outline(photos.open_photo(x))[0] < 128 for x in (sketch, solid))
    assert (found & expected).sum() / (found | expected).sum() > 0.9


def test_the_commands_write_what_they_promise(bird, bird_photo, capsys):
    photo, box, _ = bird_photo
    path, edges, model = save(photo, "a@b.png"), ",".join(map(str, box)), ("--class", "bird")
    assert not cli("parts", "segment", path, *model, "--box", edges, "-o", "parts.png")
    parts = Image.open("parts.png")
    assert (parts.mode, parts.size, Image.open("parts-overlay.png").size) == (
        "P",
        *[photo.size] * 2,
    )
    assert np.array_equal(parts, bird.segment(photo, box).parts)
    assert not cli(
        "parts",
        "transfer",
        path,
        *model,
        "--box",
        edges,
        "--part",
        f"1={path}@{edges}",
        "-o",
        "t.png",
    )
    assert not changed(Image.open("t.png"), photo)[np.asarray(parts) != 1].any()
    assert not cli("parts", "generate", *model, "--vary", "pose", 2, "--steps", 3, "-o", "g.gif")
    assert Image.open("g.gif").size == (256, 128) and Image.open("g.gif").n_frames > 6
    assert not cli("parts", "generate", *model, "--pose", path, "--steps", 2, "-o", "g.png")
    assert "--vary background texture 1 2" in capsys.readouterr().out
    assert not cli("parts", "sketch", "parts.png", *model, "--part", f"1={path}", "-o", "s.png")
    assert Image.open("s.png").size == (128, 128)

    for message, *command in [
        ("overwrite", "segment", path, "-o", path),
        (".png", "segment", path, "-o", "x.jpg"),
        ("no part 99", "transfer", path, "--part", "99=1", "-o", "x.png"),
        ("K=SOURCE", "transfer", path, "--part", "head", "-o", "x.png"),
        ("blank", "sketch", save(Image.new("L", (9, 9)), "blank.png"), "-o", "x.png"),
        ("No PartGAN 'bird'", "generate", "--models", ".", "-o", "x.png"),
    ]:
        assert message in error_of(capsys, "parts", *command, *model)
    assert not list(Path().glob("x*"))


@pytest.fixture(scope="module", params=["horse", "butterfly"])
def stamper(request):
    with Stamper.load(request.param) as opened:
        yield opened


@settings(max_examples=10)
@given(st.integers(0, 999), st.integers(1, 4), st.sampled_from([BOX, (-30, 10, 300, 260)]))
def test_a_part_seed_changes_no_pixel_outside_its_part(stamper, photo, seed, part, box):
    seeds = {"shape_seed": seed, "texture_seed": seed}
    plain = stamper.stamp(photo, box, **seeds)
    parted = stamper.stamp(photo, box, **seeds, part_seeds={part: seed + 1})
    inside, moved = np.asarray(parted.parts) == part, changed(plain.image, parted.image)
    assert plain.parts is None and np.array_equal(plain.mask, parted.mask)
    assert np.array_equal(np.asarray(parted.parts) > 0, np.asarray(plain.mask) > 0)
    assert not moved[~inside].any() and moved[inside].mean() > 0.5


def test_parts_are_the_same_through_a_server(bird, horse, photo):
    options = {"shape_seed": 1, "texture_seed": 2, "part_seeds": {2: 3}}
    with (
        serving([model_store.BUNDLED], "127.0.0.1", 0) as address,
        PartGan.connect(address, "bird") as far_bird,
        Stamper.connect(address, "horse") as far_horse,
    ):
        assert far_bird.generate([PERCHED]) == bird.generate([PERCHED])
        assert (
            far_horse.stamp(photo, BOX, **options).image == horse.stamp(photo, BOX, **options).image
        )


def test_discover_gives_a_class_its_own_parts(trained, photo, capsys, monkeypatch):
    monkeypatch.setattr("tf_stamps.parts.stamp_objects._COUNT", 16)
    shutil.copytree(trained / "models" / "hot dog", "models/horse")
    stamp = (
        "stamp",
        save(photo, "in.png"),
        "--class",
        "horse",
        "--box",
        "60,40,260,200",
        "-o",
        "out.png",
    )
    assert "tf-stamps parts discover" in error_of(capsys, *stamp, "--part-seed", "1=2")
    assert not cli("parts", "discover", "--class", "horse", "--config", TINY)
    assert not cli(*stamp, "--part-seed", "3=2", "--parts-out", "parts.png")
    assert capsys.readouterr().out.endswith("--part-seed 3=2\n")
    assert Image.open("parts.png").getbbox() == BOX
    with Stamper.load("horse") as own, pytest.raises(StampError, match="parts 1 to 3"):
        own.stamp(photo, BOX, part_seeds={4: 0})
