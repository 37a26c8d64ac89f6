"""What earlier releases wrote still opens."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.support import cli
from tf_stamps import Stamper, StampError
from tf_stamps.runs import Run
from tf_stamps.training.fine_tuning import initial_weights

STORED = Path(__file__).with_name("stored")


def test_a_run_folder_of_format_1_resumes_and_exports():
    shutil.unpack_archive(STORED / "run-1.zip")
    run = Run(Path("runs"), "blob", "texture")
    before = run.load("generator/")
    assert not cli(
        "train", "--class", "blob", "--data", "data", "--config", "tiny.toml", "--steps", 3
    )
    assert run.spent().steps == 3 and Path("models/blob/1/saved_model.pb").exists()
    assert run.read_record().config.texture.optimizer.kind == "adam"  # as it began
    for name, value in run.load("generator/").items():
        np.testing.assert_allclose(value, before[name], atol=1e-3)


def test_an_export_with_variables_stamps_and_starts_a_new_run(photo):
    shutil.unpack_archive(STORED / "export-1.zip")
    with Stamper.load("blob") as stamper:
        assert stamper.stamp(photo, (40, 60, 240, 200)).mask.getbbox() == (40, 60, 240, 200)
    assert initial_weights("models/blob", "texture")["generator/out/kernel"].any()


def test_every_bundled_version_still_stamps_and_finds_its_parts(photo):
    cutouts = set()
    for version in (1, 2, 3):
        with Stamper.load("butterfly", version=version) as stamper:
            result = stamper.stamp(photo, (40, 60, 240, 200), shape_seed=1, texture_seed=1)
            assert (result.version, stamper.part_count) == (version, 4)
            cutouts.add(result.cutout.tobytes())
    assert len(cutouts) == 3
    with pytest.raises(StampError, match=r"only \[1, 2, 3\]"):
        Stamper.load("butterfly", version=4)


def test_a_scene_of_format_1_renders_as_it_did():
    assert not cli("render", STORED / "scene-1.json", "-o", "now.png")
    now, then = (np.asarray(Image.open(path), int) for path in ("now.png", STORED / "scene-1.png"))
    assert np.abs(now - then).mean() < 0.5
