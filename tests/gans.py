"""Training stages as the tests build them."""

import re

import keras

from tests.support import PARTS_PAPER
from tf_stamps.training.trainer import new_gan


def sgd_gan(config, stage):
    """With plain SGD, since Adam would hide a gradient of the wrong size."""
    keras.utils.set_random_seed(0)
    return new_gan(config, stage, {}, optimizer=lambda rate, *_: keras.optimizers.SGD(rate))


def narrow_parts_paper():
    """The text of `parts-paper.toml`, at 64 px and with a few channels."""
    text = PARTS_PAPER.read_text().replace("size = 128", "size = 64")
    text = re.sub(r"\[512, 256.*\]", "[4, 2, 2, 2, 2]", text)
    text = text.replace("[16, 32, 64, 128, 256]", "[2, 2]")
    text = re.sub(r"(width|codes|per_shape|batch_size) = \d+", r"\1 = 2", text)
    return text.replace("[parts]", "[parts]\nbatch_size = 2")
