"""PartGAN from boxes to an export, with tiny networks."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from tests.gans import narrow_parts_paper
from tests.support import (
    PARTS_PAPER,
    TINY,
    blob,
    cli,
    coco_json,
    error_of,
    save,
    write_cub,
    write_json,
)
from tf_stamps import Look, PartGan, Stamper, StampError
from tf_stamps.config import PARTGAN_STAGES, load_config
from tf_stamps.data import foreground
from tf_stamps.data.loading import load_boxes
from tf_stamps.exporting.part_export import computations, load_partgan
from tf_stamps.losses import parts as losses
from tf_stamps.networks.partgan_paper import BackgroundDiscriminator, CodeReader
from tf_stamps.part_contract import PartGanDescription
from tf_stamps.runs import Run
from tf_stamps.serving import warmup
from tf_stamps.serving.session_model import SessionModel

TRAIN = ("parts", "train", "--class", "bird", "--config", TINY, "--precision", "float32")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Four steps of each stage in `runs`, and in `halfway` the checkpoints after two."""
    folder, usual = tmp_path_factory.mktemp("partgan"), Run.save

    def save_twice(run, state, spent):
        usual(run, state, spent)
        if spent.steps == 2:
            shutil.copytree(run.folder, folder / "halfway" / "bird" / run.stage)

    places = ("--runs", folder / "runs", "--models", folder / "models", "--checkpoint-seconds", 0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Run, "save", save_twice)
        patch.setattr("tf_stamps.training.supervision._MOST_TIME_SAVING", np.inf)
        assert not cli(*TRAIN, "--data", write_cub(folder / "data", 9), *places)
    return folder


def test_each_stage_resumes_to_the_same_weights_without_reading_landmarks(folder, monkeypatch):
    shutil.copytree(folder / "data", "data", ignore=shutil.ignore_patterns("parts"))
    shutil.copytree(folder / "halfway", "runs")
    monkeypatch.setattr("tf_stamps.commands.train.export_runs", lambda *_: None)
    assert not cli(*TRAIN, "--data", "data")
    for stage in PARTGAN_STAGES:
        resumed, whole = (Run(root / "runs", "bird", stage).load() for root in (Path(), folder))
        np.testing.assert_equal(resumed, whole)


def test_a_session_matches_keras_and_ignores_batch_neighbours(folder):
    last, version = Run(folder / "runs", "bird", "parts"), folder / "models/bird.PartGAN/1"
    model, random = SessionModel(version, PartGanDescription), np.random.default_rng(0)
    assert warmup.replay(version, model) == 5
    plain = computations(load_partgan(last), last.trained_record().config)
    for signature, (specs, compute) in plain.items():
        inputs = specs._make(
            (random.random((3, *s.shape[1:])) * (1 if s.dtype.is_floating else 255)).astype(
                s.dtype.name
            )
            for s in specs
        )
        served = model.predict(signature, inputs._asdict())
        alone = model.predict(signature, {k: v[1:2] for k, v in inputs._asdict().items()})
        for name, expected in compute(inputs._make(map(tf.constant, inputs)))._asdict().items():
            # The export's kernels are rounded to float16.
            tolerance = 1 if expected.dtype == tf.uint8 else 0.02 * np.abs(expected).max()
            np.testing.assert_allclose(served[name].astype(float), expected, atol=tolerance)
            np.testing.assert_allclose(
                alone[name][0].astype(float), served[name][1], atol=tolerance
            )


def test_a_partgan_is_served_but_is_no_stamp_class(folder, capsys):
    assert 'name: "bird.PartGAN"' in (folder / "models/models.config").read_text()
    with pytest.raises(StampError, match=r"No class 'bird'.*Found: none"):
        Stamper.load("bird", folder / "models")
    assert "other partgan" in error_of(
        capsys, "parts", "train", "--class", "bird", "--runs", folder / "runs"
    )
    shutil.copytree(folder / "runs", "runs", ignore=shutil.ignore_patterns("encoders"))
    assert "parts train" in error_of(capsys, "export")


def test_evaluate_reports_each_error(folder, capsys, monkeypatch):
    monkeypatch.setattr("tf_stamps.parts.landmarks.WIDTHS", (2, 2))
    command = ("parts", "evaluate", "--class", "bird", "--models", folder / "models", "--steps", 2)
    assert cli(*command, "--data", folder / "data") == 0
    table = capsys.readouterr().out
    # The one visible landmark is the box's corner, which its mean place hits exactly.
    assert "3 test photos" in table and "mean position   0.00" in table and "foreground" in table
    assert "No landmarks" in error_of(capsys, *command, "--data", ".")


def test_the_paper_s_networks_train_export_and_generate_when_narrowed(folder):
    Path("narrow.toml").write_text(narrow_parts_paper())
    command = ("parts", "train", "--class", "a", "--config", "narrow.toml", "--steps", 2)
    assert not cli(*command, "--data", folder / "data")
    with PartGan.load("a") as model:
        first, second = model.generate([Look(), Look(pose=model.read(blob(0)[0]))])
    assert first.image.size == (64, 64) and first.image.tobytes() != second.image.tobytes()


def test_the_paper_s_discriminators_have_the_supplement_s_shapes():
    config = load_config(PARTS_PAPER)
    size, critic = config.partgan.size, BackgroundDiscriminator(2, "background")
    assert critic(tf.zeros((1, size, size, 3))).shape == (1, 24, 24, 1)
    region = np.ones((1, size, size, 1), np.float32)
    region[0, 60, 60] = 0
    assert np.sum(critic.patches_within(region) == 0) == 9**2  # 34 px patches, 4 px apart
    reader = CodeReader(2, size, [5], "reader")
    assert 1 + len(reader.rows) + len(reader.heads) == 8


def test_coco_boxes_and_cub_boxes_give_the_same_examples(folder):
    config, (photo, mask) = load_config(TINY), blob(0)
    left, top, right, bottom = mask.getbbox()
    save(photo, "coco/0.png")
    content = coco_json(["0.png"], [], "bird", bbox=[left, top, right - left, bottom - top])
    sources = write_json("coco/boxes.json", content), write_cub("cub", 1)
    coco, cub = (load_boxes(source, "bird", config, 0, print)[0] for source in sources)
    for field in ("photo", "regions"):
        assert np.array_equal(coco.read(0, field), cub.read(0, field))


def test_an_outline_follows_colours_more_finely_than_its_cells():
    photo, mask = map(np.asarray, (x.resize((144, 144)) for x in blob(1)))
    inside, box = mask > 127, np.pad(np.ones((120, 120), bool), 12)
    cells = 2.0 * (inside.reshape(12, 12, 12, 12).mean((1, 3)) > 0.2) - 1
    found = foreground.outline(cells, photo, box)
    assert (found & inside).sum() / (found | inside).sum() > 0.9


def halves(kind):
    rows, columns = np.indices((16, 16))
    first = {"good": columns < 8, "scattered": (rows + columns) % 2, "tiny": columns < 1}
    part = first.get(kind, first["good"]).astype(np.float32)
    parts = np.stack([part, 1 - part], axis=-1)[None]
    return tf.constant({"faint": parts / 2, "blended": parts * 0 + 0.5}.get(kind, parts))


@pytest.mark.parametrize(
    ("loss", "fault"),
    [
        ("merge", "faint"),
        ("partition", "blended"),
        ("concentration", "scattered"),
        ("balance", "tiny"),
    ],
)
def test_each_part_loss_punishes_the_fault_that_the_supplement_names(loss, fault):
    good, bad = (getattr(losses, loss)(halves(x), tf.ones((1, 16, 16, 1))) for x in ("good", fault))
    assert bad > good + 0.3
    assert float(good[0]) == pytest.approx(0.623 if loss == "concentration" else 0, abs=0.01)


@given(st.integers(0, 2**32), st.permutations(range(3)))
def test_part_losses_ignore_the_parts_order_and_mirroring(seed, order):
    parts = np.random.default_rng(seed).random((2, 8, 8, 3), np.float32)
    mask = parts.max(axis=-1, keepdims=True)
    for loss in (losses.merge, losses.partition, losses.concentration, losses.balance):
        turned = loss(tf.constant(parts[:, :, ::-1, order]), tf.constant(mask[:, :, ::-1]))
        np.testing.assert_allclose(turned, loss(tf.constant(parts), tf.constant(mask)), atol=1e-5)
