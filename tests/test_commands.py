import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.support import PAPER, ROOT, cli, error_of, process, save
from tf_stamps import StampError
from tf_stamps.config import load_config
from tf_stamps.names import canonical, class_of_folder, folder_name

STAMP = ("stamp", "photo.png", "--class", "horse", "--box", "60,40,260,200", "-o", "out.png")


@pytest.fixture(autouse=True)
def photo_file(photo):
    save(photo, "photo.png")


def test_a_cold_stamp_is_quiet_and_its_printed_seeds_repeat_it(horse, photo):
    with process(*STAMP, "--mask-out", "mask.png", "--cutout", "cutout.png") as child:
        remark, result = child.communicate(timeout=120)[0].splitlines()
    assert remark == "Using the bundled horse model."
    _, _, shape, _, texture = result.split()
    again = horse.stamp(photo, (60, 40, 260, 200), shape_seed=int(shape), texture_seed=int(texture))
    for name, expected in (("out", again.image), ("mask", again.mask), ("cutout", again.cutout)):
        assert np.array_equal(Image.open(f"{name}.png"), expected)


def test_retexture_insert_variants_and_interpolation(capsys):
    save(np.pad(np.ones((100, 140), np.uint8), [(70,), (90,)]), "mask.png")
    common = ("photo.png", "--class", "Butterfly")
    assert not cli("retexture", *common, "--mask", "mask.png", "-o", "a.jpg")
    assert not cli("insert", *common, "--shape", "mask.png", "--box", "-20,0,90,70", "-o", "b.png")
    assert Image.open("a.jpg").size == Image.open("b.png").size == (320, 240)
    capsys.readouterr()
    assert not cli(*STAMP, "--variants", 4, "--shape-seed", 3)
    assert capsys.readouterr().out.count("--shape-seed 3 --texture-seed") == 4
    assert not cli("interpolate", *STAMP[1:-1], "morph.gif", "--frames", 4, "--to-shape-seed", 9)
    assert Image.open("morph.gif").n_frames == 6


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("--class", "hors"), "Nearest: 'horse'"),
        (("--box", "9,9,1,1"), "inverted"),
        (("--box", "900,0,999,99"), "320x240"),
        (("--box", "1,2,3"), "LEFT,TOP,RIGHT,BOTTOM"),
        (("--shape-seed", "x"), "whole number"),
        (("-o", "out.txt"), "name a file ending in"),
        (("-o", "photo.png/out.png"), "photo.png"),
        (("--mask-out", "./photo.png"), "would overwrite"),
        (("--cutout", "photo.png/cutout.png"), "photo.png"),
        (("--models", "nowhere"), "No folder"),
        (("--model-version", "9"), "no version 9"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(capsys, change, message):
    before = Path("photo.png").read_bytes()
    assert message in error_of(capsys, *STAMP, *change)
    assert [path.name for path in Path().iterdir()] == ["photo.png"]
    assert Path("photo.png").read_bytes() == before


@pytest.mark.parametrize(
    "entry", [["-m", "tf_stamps"], ["-m", "trainers.mask"], ["export/savedmodel.py"]]
)
def test_help_imports_nothing_heavy(entry):
    command = [sys.executable, "-X", "importtime", *entry, "--help"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    assert "usage:" in done.stdout and "numpy" not in done.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[mask]\nbatchsize = 3", "unknown key `mask.batchsize`"),
        ("[texture.weights]\nkl = -1", "texture.weights.kl"),
        ("[texture.weights]\nkl = nan", "texture.weights.kl"),
        ("[framing]\nsize = 100", "cannot draw 100 px"),
        ("[texture]\nbatch_size = 3", "even"),
        ("[texture]\ndiscriminator_widths = [4, 4]", "four"),
        ("mask = 3", "mask"),
        ("[mask", "not TOML"),
    ],
)
def test_bad_configs_are_refused(text, message):
    Path("c.toml").write_text(text)
    with pytest.raises(StampError, match=message):
        load_config(Path("c.toml"))


def test_a_config_resaved_on_windows_is_the_same():
    Path("c.toml").write_text("# 马\n" + PAPER.read_text(), "utf-8-sig", newline="\r\n")
    assert load_config(Path("c.toml")) == load_config(PAPER)


@given(st.one_of(st.text(min_size=1, max_size=20), st.sampled_from(["..", "a/../b", "%2F", "C:x"])))
def test_any_class_name_is_one_harmless_folder(name):
    if canonical(name):
        folder = folder_name(name)
        assert Path("runs", folder).parent == Path("runs") and not folder.startswith(".")
        assert class_of_folder(folder) == canonical(name)
