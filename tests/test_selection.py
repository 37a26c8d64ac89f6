from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf

from tests.support import TINY, cli
from tf_stamps.exporting.stamp_export import load_networks
from tf_stamps.runs import Run
from tf_stamps.training import selection


def test_energy_distance_matches_a_value_worked_out_by_hand():
    real = np.array([[0.0], [2.0]])
    assert selection.energy_distance(real, real) == pytest.approx(0, abs=1e-6)
    assert selection.energy_distance(real + 3, real) == pytest.approx((2 * 3 - 1) / 1 - 1)


def test_a_collapse_does_not_replace_the_best_weights_even_after_a_restart():
    error = tf.Variable(0.0)
    gan = SimpleNamespace(
        selection_margin=0,
        settings=SimpleNamespace(batch_size=4),
        descriptors=lambda batch: (batch + error, batch),
        snapshot=lambda: {"average/error": error.numpy(), "discriminator/kernel": 0},
    )
    data, stored, kept = tf.data.Dataset.from_tensors([[0.0], [2.0]]), {}, []
    for thousands, value in enumerate([5, 3, 9, 3.25, 3.5], 1):
        error.assign(value)
        selector = selection.Selector(gan, data, stored)
        assert selector.consider(1000 * thousands - 1, is_last=False) is None
        selector.consider(1000 * thousands, is_last=False)
        stored = selector.state
        kept.append(stored["best/average/error"])
    assert kept == [5, 3, 3, 3.25, 3.25]
    assert stored.keys() == {"best/average/error", "best/lowest", "best/step"}


def test_a_mask_run_exports_its_last_sound_weights(trained, monkeypatch, tmp_path):
    scores = iter([0.019, 0.058, 0.4])  # blobs, then horses, then a collapse
    monkeypatch.setattr(selection, "INTERVAL", 1)
    monkeypatch.setattr(selection, "energy_distance", lambda *_: next(scores))
    run, weights = Run(tmp_path / "runs", "a", "mask"), []
    for steps in (2, 3):
        options = ("--data", trained / "data", "--config", TINY, "--steps", steps)
        assert cli("train-mask", "--class", "a", *options) == 0
        weights.append(run.load("average/")["out/kernel"])
    networks = load_networks({"mask": run, "texture": Run(trained / "runs", "hot dog", "texture")})
    assert np.array_equal(networks["mask"].out.kernel, weights[0])
    assert not np.array_equal(*weights)
