import functools
import tomllib

import numpy as np
import pytest
import tensorflow as tf

from tests.gans import narrow_parts_paper, sgd_gan
from tests.support import TINY, write_mask_folder
from tf_stamps.config import PARTGAN_STAGES, STAGES, Config, load_config, overridden
from tf_stamps.data.batches import batches
from tf_stamps.data.loading import load_boxes, load_examples
from tf_stamps.data.part_batches import part_batches
from tf_stamps.training.guides import with_guides

CONFIGS = {
    "tiny": load_config(TINY),
    "paper": overridden(Config(), tomllib.loads(narrow_parts_paper()), "test"),
}


@pytest.fixture(scope="module")
def strategies():
    """Made once, because two strategies over the same devices confuse their collectives."""
    return [tf.distribute.MirroredStrategy(d) for d in (["CPU:0"], ["CPU:0", "CPU:1"])]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_mask_folder(tmp_path_factory.mktemp("data"), 3)


def stream_of(data, config, stage):
    if stage in STAGES:
        examples = load_examples(data, "blob", config, 0, print)[0]
        return functools.partial(batches, examples, config, stage, 0)
    examples = load_boxes(data, "blob", config, 0, print)[0]
    if config.partgan.is_guided:
        examples = with_guides(examples, config.partgan, {})
    return functools.partial(part_batches, examples, config, stage, 0)


@pytest.mark.parametrize(
    ("name", "stage"), [*(("tiny", stage) for stage in STAGES + PARTGAN_STAGES), ("paper", "scene")]
)
def test_two_replicas_give_the_update_that_one_does(data, strategies, name, stage):
    # One example for each replica, except where batch norm would be all rounding with so few.
    config = overridden(CONFIGS[name], {stage: {"batch_size": 2 if name == "tiny" else 8}}, "test")
    stream, changes = stream_of(data, config, stage), []
    for strategy in strategies:
        with strategy.scope():
            gan = sgd_gan(config, stage)
        if stage == "scene":
            gan.calibrate(stream(), 3)
        gan.scale_learning_rates(10 if stage in STAGES else 1)
        before = gan.get_weights()
        shares = iter(strategy.distribute_datasets_from_function(stream))
        step = tf.function(
            lambda batch, gan=gan: gan.distribute_strategy.run(gan.train_step, (batch,))
        )
        for _ in range(2 if name == "tiny" else 1):
            step(next(shares))
        changes.append([new - old for new, old in zip(gan.get_weights(), before, strict=True)])
        for variable in gan.weights:
            first, *others = strategy.experimental_local_results(variable.value)
            assert all(np.array_equal(first, other) for other in others), variable.path
    assert max(np.abs(change).max() for change in changes[0]) > 1e-3
    if name == "paper":  # its many narrow batch norms amplify rounding, so compare the whole update
        one, two = (
            np.concatenate(
                [x.ravel() for x, v in zip(change, gan.weights, strict=True) if v.trainable]
            )
            for change in changes
        )
        assert np.linalg.norm(two - one) < 0.1 * np.linalg.norm(one)
        return
    for variable, one, two in zip(gan.weights, *changes, strict=True):
        tolerance = 1e-6 + 0.01 * np.abs(one).max()
        np.testing.assert_allclose(two, one, atol=tolerance, err_msg=variable.path)
