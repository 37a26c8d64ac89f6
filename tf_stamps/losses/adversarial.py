"""The hinge game of Eq. 1 and Eq. 7, averaged over a discriminator's logit maps."""

from collections.abc import Callable, Sequence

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


def r1_penalty(judge: Callable[[tf.Tensor], Logits], real: tf.Tensor) -> tf.Tensor:
    """Half the squared gradient of the score at real inputs (Mescheder et al., 2018)."""
    with tf.GradientTape() as tape:
        tape.watch(real)
        scores = score(judge(real))
    return tf.reduce_sum(tf.square(tape.gradient(scores, real)), axis=(1, 2, 3)) / 2
