"""Small heads on the pixels and on frozen features (Projected GAN, Sauer et al., 2021)."""

from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf

from tf_stamps.networks import layers
from tf_stamps.networks.layers import leaky, resized


class Standardiser(keras.Layer):
    """Gives every channel about the same spread. Spectral norm would not let a head do that."""

    def __init__(self, gain: float, name: str) -> None:
        super().__init__(name=name)
        self.gain = gain

    def build(self, shape: tuple[int, ...]) -> None:
        self.centre = self.add_weight(shape[-1:], "zeros", trainable=False, name="centre")
        self.scale = self.add_weight(shape[-1:], "ones", trainable=False, name="scale")

    def calibrate(self, features: tf.Tensor, mask: tf.Tensor) -> None:
        weights = resized(mask, features.shape[1]).numpy().ravel() + 1e-9
        rows = layers.full_precision(features).numpy().reshape(len(weights), -1)
        centre = np.average(rows, 0, weights)
        spread = np.sqrt(np.average((rows - centre) ** 2, 0, weights))
        self.centre.assign(centre)
        self.scale.assign(self.gain / (spread + 0.3 * spread.mean() + 1e-6))

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return (x - self.centre) * self.scale


class _Head(layers.Block):
    """Logits from one map, told where the object is and, by projection, its latent."""

    def __init__(self, convs: list[tuple[int, int, int]], is_conditional: bool, name: str) -> None:
        super().__init__(name=name)
        self.convs = [layers.SpectralConv(*conv, name=f"conv{i}") for i, conv in enumerate(convs)]
        self.mask = layers.conv(convs[0][0], 1, name="mask", kernel_initializer="zeros")
        self.logits = layers.SpectralConv(1, 3, name="logits")
        if is_conditional:
            self.embed = keras.layers.Dense(convs[-1][0], kernel_initializer="zeros", name="embed")

    def call(self, x: tf.Tensor, mask: tf.Tensor, latent: tf.Tensor | None) -> tf.Tensor:
        x = self.convs[0](x)
        x = leaky(x + self.mask(resized(mask, x.shape[1])))
        for layer in self.convs[1:]:
            x = leaky(layer(x))
        if latent is None:
            return self.logits(x)
        agreement = tf.reduce_sum(x * self.embed(latent)[:, None, None], -1, keepdims=True)
        return self.logits(x) + agreement * x.shape[-1] ** -0.5


class ProjectedDiscriminator(layers.Network):
    def __init__(self, widths: Sequence[int], name: str, is_conditional: bool = False) -> None:
        super().__init__(name=name)
        first, second, third, fourth = widths
        convs = {
            "pixels": [(first, 4, 2), (second, 3, 2), (second, 3, 2)],
            "fine": [(third, 3, 2), (fourth, 3, 2)],
            "middle": [(fourth, 3, 2), (fourth, 3, 1)],
            "coarse": [(fourth, 1, 1), (fourth, 3, 2)],
            "whole": [(fourth, 1, 1), (fourth, 1, 1)],
        }
        self.heads = [_Head(rows, is_conditional, name) for name, rows in convs.items()]

    def judged(self, frozen: list[tf.Tensor]) -> list[tf.Tensor]:
        return frozen

    def call(
        self,
        view: tf.Tensor,
        mask: tf.Tensor,
        frozen: list[tf.Tensor],
        latent: tf.Tensor | None = None,
    ) -> tuple[list[tf.Tensor], list[tf.Tensor]]:
        maps = [4 * view, *self.judged(frozen)]  # pixels are amplified to the features' size
        logits = [head(x, mask, latent) for head, x in zip(self.heads, maps, strict=True)]
        return layers.full_precision((logits, frozen))
