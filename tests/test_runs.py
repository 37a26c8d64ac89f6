"""Training as users run it: budgets, stopping, resuming and what a run folder refuses."""

import json
import shutil
import signal
import socket
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from tests.support import TINY, blob, cli, error_of, process, save
from tf_stamps.config import STAGES, Config
from tf_stamps.config.common import Budget
from tf_stamps.runs import Run, Spent
from tf_stamps.training.budget import Schedule
from tf_stamps.training.fine_tuning import initial_weights
from tf_stamps.training.mask_gan import MaskGan

NAME = "hot dog"


def arguments(trained, command, *more):
    data = ("--data", trained / "data", "--config", TINY, "--precision", "float32")
    return command, "--class", NAME, *data, *more


def run_of(stage, runs="runs"):
    return Run(Path(runs), NAME, stage)


@pytest.fixture
def copied(trained):
    shutil.copytree(trained / "runs", "runs")


@pytest.mark.parametrize(("stage", "stop"), [("mask", signal.SIGINT), ("texture", signal.SIGTERM)])
def test_a_resumed_run_equals_an_uninterrupted_one(trained, monkeypatch, stage, stop):
    command = arguments(trained, f"train-{stage}", "--checkpoint-seconds", "0")
    with monkeypatch.context() as patch:
        usual = Run.save
        patch.setattr(Run, "save", lambda run, state, spent: (
            usual(run, state, spent), spent.steps == 1 and signal.raise_signal(stop)
        ))  # fmt: skip
        assert cli(*command) == 128 + stop
    assert run_of(stage).spent().steps == 2
    (run_of(stage).folder / ".draft-of-a-killed-save").write_text("half")
    assert cli(*command) == 0
    assert not list(run_of(stage).folder.glob(".draft*"))
    np.testing.assert_equal(run_of(stage).load(), run_of(stage, trained / "runs").load())


def test_two_workers_reach_one_process_s_weights_even_when_killed(trained, tmp_path):
    def start(workers):
        with (
            socket.create_server(("127.0.0.1", 0)) as a,
            socket.create_server(("127.0.0.1", 0)) as b,
        ):
            cluster = {"worker": [f"127.0.0.1:{s.getsockname()[1]}" for s in (a, b)]}
        return [
            workers.enter_context(
                process(
                    *arguments(trained, "train", "--checkpoint-seconds", "0"),
                    *("--runs", f"runs{index}", "--models", f"models{index}"),
                    TF_CONFIG=json.dumps(
                        {"cluster": cluster, "task": {"type": "worker", "index": index}}
                    ),
                )
            )
            for index in range(2)
        ]

    with ExitStack() as workers:
        chief, other = start(workers)
        deadline = time.monotonic() + 300
        while not run_of("mask", "runs0").has_checkpoint:
            assert chief.poll() is None, chief.stdout.read()
            assert time.monotonic() < deadline
            time.sleep(0.005)
        other.kill()
    assert run_of("mask", "runs0").spent().steps < 4

    with ExitStack() as workers:
        for worker in start(workers):
            output = worker.communicate(timeout=400)[0]
            assert worker.returncode == 0, output
    assert sorted(path.name for path in tmp_path.iterdir()) == ["models0", "runs0"]
    for stage in STAGES:
        together, alone = (run_of(stage, runs).load() for runs in ("runs0", trained / "runs"))
        for name, value in alone.items():
            # Adam turns rounding into whole steps where the true gradient is zero, as for a bias
            # before instance norm. Four warm-up steps add up to 7.5e-4 at most.
            loose = "bias" in name or name.startswith("moment")
            np.testing.assert_allclose(
                together[name], value, rtol=0.02, atol=2e-3 if loose else 1e-4, err_msg=name
            )


def test_a_time_budget_extends_a_run_from_remembered_data(copied, capsys):
    before = run_of("mask").spent()
    minutes = (before.seconds + 0.5) / 60
    command = ("train-mask", "--class", "HOT DOG", "--config", TINY, "--minutes", minutes)
    assert cli(*command) == 0
    after = run_of("mask").spent()
    assert after.steps > before.steps and after.seconds >= minutes * 60
    assert cli(*command) == 0
    assert run_of("mask").spent() == after and "extends it" in capsys.readouterr().err


def test_a_changed_config_or_data_set_is_refused(trained, copied, capsys):
    before = run_of("mask").load()
    assert "seed was 0" in error_of(capsys, *arguments(trained, "train-mask", "--seed", 1))
    assert "framing" in error_of(capsys, "train-texture", "--class", NAME)
    shutil.copytree(trained / "data", "moved")
    command = ("train-mask", "--class", NAME, "--config", TINY, "--data", "moved")
    assert cli(*command) == 0
    assert "other data" in error_of(capsys, *command, "--val-fraction", 0.5)
    for index in range(2):
        save(blob(99 + index)[0], f"moved/images/{index}.png")
    assert "other data" in error_of(capsys, *command, "--steps", 9)
    np.testing.assert_equal(run_of("mask").load(), before)


def test_a_run_in_use_or_damaged_or_too_new_is_refused(trained, copied, capsys):
    command, folder = arguments(trained, "train-mask"), run_of("mask").folder
    with run_of("mask").locked():
        assert "Another process" in error_of(capsys, *command)
    (folder / "checkpoint.safetensors").write_bytes(b"broken")
    assert "damaged" in error_of(capsys, *command)
    (folder / "run.json").write_text('{"format_version": 99}')
    assert "newer tf-stamps" in error_of(capsys, *command)


def test_a_non_finite_loss_is_named_and_the_checkpoint_kept(trained, copied, capsys, monkeypatch):
    before = run_of("mask").load()
    monkeypatch.setattr(MaskGan, "_r1_penalty", lambda *_: tf.constant(np.nan))
    line = error_of(capsys, *arguments(trained, "train-mask", "--steps", 9))
    assert "step 5: loss/r1 is not finite" in line and "step 4 is kept" in line
    np.testing.assert_equal(run_of("mask").load(), before)


def test_tensorboard_gets_every_term_and_previews_from_step_0(trained):
    run = run_of("texture", trained / "runs")
    (events,) = run.folder.glob("events.*")
    logged = {
        (value.tag, event.step)
        for event in tf.compat.v1.train.summary_iterator(str(events))
        for value in event.summary.value
    }
    terms = [f"loss/{name}" for name in vars(Config().texture.weights)]
    tags = [*terms, "loss/hinge", "score/real", "score/fake", "speed/samples_per_second"]
    assert {(tag, 4) for tag in tags} | {("texture/preview", 0), ("texture/preview", 4)} <= logged
    assert run.preview_path(0).exists() and run.preview_path(4).exists()


def test_fine_tuning_starts_from_a_run_or_from_its_export(trained):
    average = run_of("mask", trained / "runs").load("average/")
    for source in (trained / "runs" / NAME, trained / "models" / NAME):
        weights = initial_weights(str(source), "mask")
        for name, value in average.items():  # an export's kernels are rounded to 8 bits
            is_rounded = source.parent.name == "models" and name.endswith("kernel")
            rounding = is_rounded * np.abs(value).max() / 250
            np.testing.assert_allclose(weights[f"generator/{name}"], value, 0, rounding)
    assert cli(*arguments(trained, "train-mask", "--init", source, "--steps", 1, "--seed", 5)) == 0
    tuned = run_of("mask").load("average/")
    np.testing.assert_allclose(tuned["start/kernel"], weights["average/start/kernel"], atol=1e-3)


def test_the_learning_rate_follows_either_kind_of_budget():
    for budget, spent in (
        (Budget(10, "minutes"), Spent(50, 480)),
        (Budget(20, "epochs"), Spent(80)),
    ):
        schedule = Schedule.of(budget, Config(), "mask", examples=80)
        assert schedule.progress(spent) == 0.8
        assert schedule.rate_scale(spent.steps, 0.8) == pytest.approx(0.5)
        assert schedule.rate_scale(spent.steps, 0.5) == 1
