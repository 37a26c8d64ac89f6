"""The part stage's losses. The supplement names them and their effects; the formulas are ours.

`parts` has a channel for each part, already multiplied by `mask`. Every loss is relative to the
object's size, so that one set of weights suits small and large objects.
"""

import tensorflow as tf

LEAST_SHARE = 0.5  # of an equal share of the object


def merge(parts: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """Together the parts are the object."""
    return _share(tf.abs(tf.reduce_sum(parts, -1, keepdims=True) - mask), mask)[:, 0]


def partition(parts: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """No two parts overlap: the sum of their products, over all ordered pairs."""
    products = tf.reduce_sum(parts, -1, keepdims=True) ** 2 - tf.reduce_sum(parts**2, -1, True)
    return _share(products, mask)[:, 0]


def concentration(parts: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """Each part is in one place: its variance about its centroid, over the object's."""
    return tf.reduce_mean(_variance(parts), axis=1) / (_variance(mask)[:, 0] + 1e-3)


def balance(parts: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """No part is tiny."""
    shortfall = 1 - _share(parts, mask) * parts.shape[-1] / LEAST_SHARE
    return tf.reduce_mean(tf.nn.relu(shortfall), axis=1)


def _share(maps: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(maps, (1, 2)) / (tf.reduce_sum(mask, (1, 2)) + 1e-3)


def _variance(maps: tf.Tensor) -> tf.Tensor:
    places, variance = tf.linspace(-1.0, 1.0, maps.shape[1])[:, None], 0.0
    for axis in (1, 2):
        weights = tf.reduce_sum(maps, axis)
        weights /= tf.reduce_sum(weights, 1, keepdims=True) + 1e-3
        centre = tf.reduce_sum(weights * places, 1, keepdims=True)
        variance += tf.reduce_sum(weights * (places - centre) ** 2, 1)
    return variance
