"""Losses that compare generated pictures, or their features, with real ones."""

from collections.abc import Sequence

import tensorflow as tf

from tf_stamps.losses.weighting import mean_within
from tf_stamps.networks.layers import resized

Features = Sequence[tf.Tensor]


def reconstruction(fake: tf.Tensor, real: tf.Tensor, region: tf.Tensor | None = None) -> tf.Tensor:
    return mean_within(tf.abs(fake - tf.stop_gradient(real)), region)


def mean_feature_matching(fake_means: Features, real_means: Features) -> tf.Tensor:
    """Eq. 3. It compares means over batches, so it is one value for the whole batch."""
    pairs = zip(fake_means, real_means, strict=True)
    return tf.add_n([tf.reduce_mean(tf.square(fake - real)) for fake, real in pairs])


def feature_matching(
    fake: Features, real: Features, region: tf.Tensor | None = None, cells: int = 0
) -> tf.Tensor:
    """Eq. 5, averaged over the layers.

    With `cells`, features are first averaged over a grid of that many cells a side. A stripe in
    slightly the wrong place then costs less than no stripe, so the loss does not blur.
    """
    layers = []
    for fake_layer, real_layer in zip(fake, real, strict=True):
        size = min(cells or fake_layer.shape[1], fake_layer.shape[1])
        difference = resized(fake_layer - tf.stop_gradient(real_layer), size)
        layers.append(mean_within(tf.abs(difference), region))
    return tf.add_n(layers) / len(layers)


def perceptual(fake: tf.Tensor, real: tf.Tensor, region: tf.Tensor | None = None) -> tf.Tensor:
    """Eq. 8, relative to the real features' size so that its weight suits any input scaling."""
    size = tf.stop_gradient(mean_within(tf.abs(real), region))
    return reconstruction(fake, real, region) / (size + 1e-6)
