"""Mirror symmetry by construction: the default networks only ever meet objects that lean one way.

That leaves them half as much to learn, and no blends of a left-facing and a right-facing animal.
Training mirrors the objects that lean the other way, and the export mirrors them there and back.
"""

import tensorflow as tf

from tf_stamps.config import Config


def is_one_sided(config: Config) -> bool:
    return config.framing.kind == "object" and config.augmentation.flip


def leans_right(masks: tf.Tensor) -> tf.Tensor:
    """For each mask of a batch, whether its top lies to the right of its bottom."""
    weights = masks[..., 0] / (tf.reduce_sum(masks, (1, 2)) + 1e-6)[..., None]
    places = tf.linspace(-1.0, 1.0, masks.shape[1])
    rows, columns = places[:, None], places[None, :]

    def mean(values: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(weights * values, (1, 2))

    return mean(rows * columns) < mean(rows) * mean(columns)


def mirrored(images: tf.Tensor, which: tf.Tensor) -> tf.Tensor:
    # Unlike `tf.where`, which broadcasts, this picks whole examples.
    return tf.raw_ops.Select(condition=which, x=tf.reverse(images, [2]), y=images)
