"""The light last stage, which doubles a painted object's size and adds fine detail."""

import tensorflow as tf

from tf_stamps.networks import layers
from tf_stamps.networks.layers import leaky

_NOISE_STREAM = 100  # clear of the generator's own


class Detailer(layers.Block):
    """It has no normalisation, so what it learns on small patches holds on a whole window."""

    def __init__(self, width: int, name: str) -> None:
        super().__init__(name=name, autocast=False)
        self.first = layers.conv(width, 3, name="first")
        self.convs = [layers.conv(width, 3, name=f"conv{index}") for index in range(3)]
        self.out = layers.ShuffleConv(3, "out")

    def call(self, pixels: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        size = pixels.shape[1]
        noise = layers.seeded_noise(seed, _NOISE_STREAM, (size, size, 1))
        x = leaky(self.first(tf.concat([pixels, 0.1 * noise], axis=-1)))
        for layer in self.convs:
            x += leaky(layer(x))
        # The plain enlargement is added back, so that this can only change what is local.
        return tf.image.resize(pixels, (2 * size, 2 * size)) + 0.25 * self.out(x)


class DetailCritic(layers.Block):
    """Judges what a patch has beyond its soft version, where a patch's sharpness is all it sees."""

    def __init__(self, width: int, name: str) -> None:
        super().__init__(name=name, autocast=False)
        self.convs = [
            layers.conv(width, 4, 2, name="conv0"),
            layers.conv(2 * width, 3, 2, name="conv1"),
        ]
        self.logits = layers.conv(1, 1, name="logits")

    def call(self, patch: tf.Tensor, soft: tf.Tensor) -> list[tf.Tensor]:
        enlarged = tf.image.resize(soft, patch.shape[1:3])
        x = tf.concat([8 * (patch - enlarged), enlarged], axis=-1)
        for layer in self.convs:
            x = leaky(layer(x))
        return [layers.full_precision(self.logits(x))]
