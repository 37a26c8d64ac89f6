"""Steering a user's Gaussian latent to where the texture encoder puts real objects."""

import keras
import tensorflow as tf

from tf_stamps.config import Config
from tf_stamps.networks import layers

ANCHORS = 512
_OUTLINE_CELLS = 8
_DIRECTION_WEIGHT, _OUTLINE_WEIGHT = 4.5, 4.0
_KEPT_NOISE = 0.15  # so that no two latents give the very same object


class LatentPrior(keras.Layer):
    """A soft choice among training objects' latents: those that lie in the given latent's direction
    and have a similar outline.

    Real latents form clusters, such as species, and most Gaussian draws fall between them and give
    blends. The choice is smooth, so interpolation still is.
    """

    def __init__(self, config: Config) -> None:
        super().__init__(name="prior", dtype="float32")
        self.latents, self.outlines = (
            self.add_weight((ANCHORS, width), "zeros", trainable=False, name=name)
            for name, width in (
                ("latents", config.texture.latent_width),
                ("outlines", _OUTLINE_CELLS**2),
            )
        )
        self.built = True

    @staticmethod
    def outline(mask: tf.Tensor) -> tf.Tensor:
        cell = mask.shape[1] // _OUTLINE_CELLS
        return layers.flatten(tf.nn.avg_pool2d(mask, cell, cell, "VALID"))

    def call(self, latent: tf.Tensor, coverage: tf.Tensor) -> tf.Tensor:
        distances = tf.reduce_sum((self.outline(coverage)[:, None] - self.outlines) ** 2, axis=-1)
        distances /= tf.math.reduce_std(distances, axis=1, keepdims=True) + 1e-3
        agreement = tf.matmul(latent, tf.math.l2_normalize(self.latents, axis=1), transpose_b=True)
        choice = tf.nn.softmax(_DIRECTION_WEIGHT * agreement - _OUTLINE_WEIGHT * distances)
        return choice @ self.latents + _KEPT_NOISE * latent


def build_prior(config: Config) -> LatentPrior | None:
    """The paper's networks, and runs that never encode, take the Gaussian as it is."""
    texture = config.texture
    return (
        LatentPrior(config)
        if texture.networks == "compact" and texture.latents != "sampled"
        else None
    )
