"""Adversarial games, averaged over logit maps. The hinge is the stamps' Eq. 1 and Eq. 7."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from tf_stamps.losses.weighting import mean_within

Logits = Sequence[tf.Tensor]


def score(logits: Logits, region: tf.Tensor | None = None) -> tf.Tensor:
    return tf.add_n([mean_within(level, region) for level in logits]) / len(logits)


def generator_hinge(fake: Logits, region: tf.Tensor | None = None) -> tf.Tensor:
    return -score(fake, region)


def discriminator_hinge(real: Logits, fake: Logits, region: tf.Tensor | None = None) -> tf.Tensor:
    real_margins = [tf.nn.relu(1 - level) for level in real]
    fake_margins = [tf.nn.relu(1 + level) for level in fake]
    return score(real_margins, region) + score(fake_margins, region)


def logistic(logits: Logits, is_real: bool, region: tf.Tensor | None = None) -> tf.Tensor:
    """The cost of a verdict in PartGAN's Eq. 1 and Eq. 3. Generators ask for "real"."""
    return score([tf.nn.softplus(-level if is_real else level) for level in logits], region)


def r1_penalty(judge: Callable[[Any], Logits], real: Any) -> tf.Tensor:
    """Half the squared gradient of the score at real inputs (Mescheder et al., 2018)."""
    with tf.GradientTape() as tape:
        tape.watch(real)
        scores = score(judge(real))
    gradients = tf.nest.flatten(tape.gradient(scores, real))
    return tf.add_n([tf.reduce_sum(tf.square(gradient), (1, 2, 3)) for gradient in gradients]) / 2
