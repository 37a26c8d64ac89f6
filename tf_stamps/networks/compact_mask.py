"""The default mask networks, which draw a shape in its box's own frame."""

from collections.abc import Sequence

import keras
import tensorflow as tf

from tf_stamps.config.stamps import MaskConfig
from tf_stamps.networks import layers
from tf_stamps.networks.layers import leaky


def _log_aspect(box: tf.Tensor) -> tf.Tensor:
    sides = tf.maximum(box[:, 2:] - box[:, :2], 1e-3)
    return 2 * tf.math.log(sides[:, :1] / sides[:, 1:])  # doubled to about unit spread


class StyledDecoder(layers.Network):
    """From a vector to a map, which doubles from 4 px once for each width."""

    def __init__(self, widths: Sequence[int], mlp_width: int, channels: int, name: str) -> None:
        super().__init__(name=name)
        self.widths = widths
        self.mlp = layers.Mlp([mlp_width] * 2, "mlp")
        self.styles = keras.layers.Dense(
            2 * sum(self.widths), kernel_initializer=layers.small_weights(0.03), name="styles"
        )
        self.start = keras.layers.Dense(4 * 4 * self.widths[0], name="start")
        self.ups = [layers.UpConv(width, f"up{i}") for i, width in enumerate(self.widths[1:])]
        self.norms = [layers.instance_norm(f"norm{i}", False) for i in range(len(self.widths))]
        self.out = layers.ShuffleConv(channels, "out")

    def decode(
        self, vector: tf.Tensor, context: tf.Tensor | float = 0.0
    ) -> tuple[tf.Tensor, list[tf.Tensor], tf.Tensor]:
        """The map in -1..1, each level's features, and the AdaIN parameters."""
        code, levels = self.mlp(vector), []
        styles = self.styles(code)
        x = tf.reshape(self.start(code), (-1, 4, 4, self.widths[0])) + context
        for level, style in enumerate(tf.split(styles, [2 * w for w in self.widths], axis=1)):
            x = self.ups[level - 1](x) if level else x
            x = leaky(layers.modulate(self.norms[level](x), style))
            levels.append(x)
        return tf.tanh(self.out(x)), levels, layers.full_precision(styles)


class MaskGenerator(StyledDecoder):
    """Gives the shape in -1..1, and the AdaIN parameters that Eq. 2 decodes."""

    def __init__(self, config: MaskConfig, name: str) -> None:
        super().__init__(config.generator_widths, config.mlp_width, 1, name)
        self.context = layers.conv(
            self.widths[0], 1, name="context", kernel_initializer=layers.small_weights()
        )

    def call(
        self, background: tf.Tensor, box: tf.Tensor, latent: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        vector = tf.concat([latent, _log_aspect(box)], axis=1)
        shape, _, styles = self.decode(vector, self.context(layers.resized(background, 4)))
        return shape, styles


class MaskDiscriminator(layers.Network):
    """Gives a list of one logit, and the features that Eq. 3 matches."""

    def __init__(self, config: MaskConfig, name: str) -> None:
        super().__init__(name=name)
        self.convs = [
            layers.conv(width, 4 if index == 0 else 3, 2, name=f"conv{index}")
            for index, width in enumerate(config.discriminator_widths)
        ]
        self.aspect = keras.layers.Dense(config.mlp_width, name="aspect")
        self.hidden = keras.layers.Dense(config.mlp_width, name="hidden")
        self.logit = keras.layers.Dense(1, name="logit")

    def call(self, shape: tf.Tensor, box: tf.Tensor) -> tuple[list[tf.Tensor], list[tf.Tensor]]:
        # The sharpened copy makes thin parts count, whose distance to the edge is tiny.
        x, features = tf.concat([shape, tf.tanh(4 * shape)], axis=-1), []
        for layer in self.convs:
            x = leaky(layer(x))
            features.append(x)
        x = leaky(self.hidden(layers.flatten(x)) + self.aspect(_log_aspect(box)))
        return layers.full_precision(([self.logit(x)], features))
