"""Means over the part of a map that counts."""

import tensorflow as tf

from tf_stamps.networks.layers import resized


def mean_within(values: tf.Tensor, region: tf.Tensor | None = None) -> tf.Tensor:
    """Each example's mean, weighted by a region that is given at any resolution."""
    if region is None:
        return tf.reduce_mean(values, axis=list(range(1, values.shape.rank)))
    weights = resized(region, values.shape[1])[..., 0]
    total = tf.reduce_sum(tf.reduce_mean(values, axis=-1) * weights, axis=(1, 2))
    return total / (tf.reduce_sum(weights, axis=(1, 2)) + 1e-6)
