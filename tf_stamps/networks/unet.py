"""The U-Net of PartGAN's part stage, and of its landmark predictor."""

from collections.abc import Sequence

import tensorflow as tf

from tf_stamps.config.partgan import PartsConfig
from tf_stamps.networks import layers
from tf_stamps.networks.layers import Normed, resized


class Unet(layers.Network):
    """Halves the size after the first width. On the way up it sees its input again, resized, as
    the part stage's does, or else its own features from the way down."""

    def __init__(
        self, widths: Sequence[int], channels: int, name: str, skips_input: bool = True
    ) -> None:
        super().__init__(name=name)
        self.skips_input = skips_input
        self.downs = [
            Normed(layers.conv(width, 3, 2 if index else 1, name="conv"), f"down{index}")
            for index, width in enumerate(widths)
        ]
        self.ups = [
            Normed(layers.UpConv(width, "conv"), f"up{index}")
            for index, width in enumerate(widths[-2::-1])
        ]
        # Not near zero: parts that start alike take long to differ.
        self.out = layers.conv(channels, 3, name="out")

    def call(self, image: tf.Tensor) -> tf.Tensor:
        levels = [image]
        for down in self.downs:
            levels.append(down(levels[-1]))
        x = levels.pop()
        for up in self.ups:
            x, level = up(x), levels.pop()
            x = tf.concat([x, resized(image, x.shape[1]) if self.skips_input else level], axis=-1)
        return layers.full_precision(self.out(x))


class PartGenerator(Unet):
    """A logit for each part, from a shape feature or a silhouette."""

    def __init__(self, config: PartsConfig, name: str) -> None:
        super().__init__(config.widths, config.count, name)
        self.size = config.size

    def call(self, image: tf.Tensor) -> tf.Tensor:
        return super().call(resized(image, self.size))


class PartAutoencoder(layers.Network):
    """Redraws an object from one vector for each part, which works best if each part is alike
    throughout."""

    def __init__(self, widths: Sequence[int], channels: int, name: str) -> None:
        super().__init__(name=name)
        self.encoder = Unet(widths, widths[0], "encoder")
        self.hidden = [layers.conv(widths[0], 3, name=f"hidden{index}") for index in range(2)]
        self.out = layers.conv(channels, 3, name="out", kernel_initializer=layers.small_weights())
        self.autocast = False

    def call(self, image: tf.Tensor, parts: tf.Tensor) -> tf.Tensor:
        weights = parts / (tf.reduce_sum(parts, (1, 2), keepdims=True) + 1e-3)
        # The image's own means go along, so that this says something from the first step.
        features = tf.concat([image, self.encoder(image)], axis=-1)
        x = tf.einsum("byxk,bkc->byxc", parts, tf.einsum("byxk,byxc->bkc", weights, features))
        means = x[..., : image.shape[-1]]
        for layer in self.hidden:
            x = layers.leaky(layer(x))
        return means + layers.full_precision(self.out(x))
