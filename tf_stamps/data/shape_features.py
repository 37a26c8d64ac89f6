"""The compact PartGAN's shape feature, which guides, generators and encoders all make alike.

Its first channel is the outline, as a squashed signed distance. The others say which region of
the object a pixel is, and are zero outside it.
"""

import tensorflow as tf

from tf_stamps.config.partgan import SHAPE_CHANNELS
from tf_stamps.geometry import SHAPE_SOFTNESS

MEANINGS = SHAPE_CHANNELS - 1
_PALETTE_MEANINGS = 5
PALETTE_WIDTH = 6 * (1 + _PALETTE_MEANINGS)


def assemble(field: tf.Tensor, meaning: tf.Tensor) -> tf.Tensor:
    return tf.concat([field, tf.image.resize(meaning, field.shape[1:3]) * coverage(field)], -1)


def coverage(feature: tf.Tensor, scale: int = 1) -> tf.Tensor:
    """The mask, at `scale` times the feature's size, with an edge that is a pixel wide."""
    field = feature[..., :1]
    if scale > 1:
        field = tf.image.resize(field, [scale * side for side in field.shape[1:3]])
    return tf.clip_by_value(0.5 + 0.75 * SHAPE_SOFTNESS * scale * field, 0, 1)


def palette(pixels: tf.Tensor, feature: tf.Tensor) -> tf.Tensor:
    """An object's mean colour, and how its colour changes from region to region."""
    mask, colours = coverage(feature), tf.nn.avg_pool2d(pixels, 2, 2, "VALID")
    area = tf.reduce_sum(mask, (1, 2), keepdims=True) + 1
    colours = tf.concat([colours, 2 * (colours - tf.roll(colours, 1, -1))], -1)  # hues count too
    mean = tf.reduce_sum(colours * mask, (1, 2), keepdims=True) / area
    regions = 2 * feature[..., 1 : 1 + _PALETTE_MEANINGS] / area
    changes = tf.einsum("byxr,byxc->brc", regions, colours - mean)
    return tf.reshape(tf.concat([mean[:, 0], changes], 1), (-1, PALETTE_WIDTH))


def shown(feature: tf.Tensor) -> tf.Tensor:
    """A picture in -1..1: the first three regions as colours, on black."""
    return tf.clip_by_value(feature[..., 1:4] + coverage(feature) - 1, -1, 1)
