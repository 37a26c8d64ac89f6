"""PartGAN's networks as section 2 of its supplement has them, after FineGAN's."""

from collections.abc import Sequence

import keras
import tensorflow as tf

from tf_stamps.config import Config
from tf_stamps.config.partgan import SHAPE_CHANNELS, PartGanConfig
from tf_stamps.networks import layers
from tf_stamps.networks.layers import Normed, leaky
from tf_stamps.networks.unet import Unet

Layer = tuple[tf.Tensor, tf.Tensor]  # a foreground, and its mask

_PATCH_STRIDES = (2, 2, 1, 1)


def _normed(width: int, name: str) -> Normed:
    return Normed(layers.conv(width, 3, name="conv"), name)


class _Decoder(layers.Block):
    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__(name="decoder")
        self.first_width = widths[0]
        self.start = Normed(keras.layers.Dense(4 * 4 * widths[0], name="dense"), "start")
        self.ups = [Normed(layers.UpConv(w, "conv"), f"up{i}") for i, w in enumerate(widths[1:])]

    def call(self, latent: tf.Tensor, code: tf.Tensor) -> tf.Tensor:
        x = self.start(tf.concat([latent, code], axis=1))
        x = tf.reshape(x, (-1, 4, 4, self.first_width))
        for up in self.ups:
            x = up(x)
        return x


class _Joiner(layers.Block):
    """Joins a code to a map, then a residual block and a pair of convolutions.

    A one-hot code that is tiled and convolved is a bias, which is far less work.
    """

    def __init__(self, width: int) -> None:
        super().__init__(name="joiner")
        self.conv = layers.conv(width, 3, name="conv")
        self.bias = keras.layers.Dense(width, name="bias")
        self.residual = [_normed(width, f"residual{index}") for index in range(2)]
        self.pair = [_normed(width, "pair0"), _normed(SHAPE_CHANNELS, "pair1")]

    def call(self, x: tf.Tensor, code: tf.Tensor) -> tf.Tensor:
        x = tf.nn.relu(self.conv(x) + self.bias(code)[:, None, None])
        return self.pair[1](self.pair[0](x + self.residual[1](self.residual[0](x))))


class _Foreground(layers.Block):
    def __init__(self, name: str) -> None:
        super().__init__(name=name)
        self.pixels, self.mask = layers.conv(3, 3, name="pixels"), layers.conv(1, 3, name="mask")

    def call(self, x: tf.Tensor) -> Layer:
        pixels, mask = layers.full_precision((self.pixels(x), self.mask(x)))
        return tf.tanh(pixels), tf.sigmoid(mask)


class BackgroundGenerator(layers.Network):
    """G_b."""

    def __init__(self, config: PartGanConfig, name: str) -> None:
        super().__init__(name=name)
        self.decoder, self.out = _Decoder(config.background_widths), layers.conv(3, 3, name="out")

    def call(self, latent: tf.Tensor, code: tf.Tensor) -> tf.Tensor:
        return tf.tanh(layers.full_precision(self.out(self.decoder(latent, code))))


class ShapeGenerator(layers.Network):
    """G_p1, which gives the shape feature."""

    def __init__(self, config: PartGanConfig, name: str) -> None:
        super().__init__(name=name)
        self.decoder, self.joiner = _Decoder(config.shape_widths), _Joiner(config.shape_widths[-2])

    def call(self, latent: tf.Tensor, code: tf.Tensor) -> tf.Tensor:
        return layers.full_precision(self.joiner(self.decoder(latent, code), code))


class TextureGenerator(layers.Network):
    """G_p2 and G_t: the shape's foreground, and the texture's stitched over it."""

    def __init__(self, config: PartGanConfig, name: str) -> None:
        super().__init__(name=name)
        self.joiner = _Joiner(config.shape_widths[-2])
        self.shape_layer, self.texture_layer = _Foreground("shape"), _Foreground("texture")

    def foregrounds(self, feature: tf.Tensor, code: tf.Tensor, **mode: bool) -> tuple[Layer, Layer]:
        return self.shape_layer(feature), self.texture_layer(self.joiner(feature, code, **mode))

    def call(self, feature: tf.Tensor, code: tf.Tensor, seed: tf.Tensor) -> Layer:
        return stitched(*self.foregrounds(feature, code))


def stitched(below: Layer, above: Layer) -> Layer:
    showing = below[1] * (1 - above[1])
    mask = showing + above[1]
    return (below[0] * showing + above[0] * above[1]) / (mask + 1e-6), mask


class BackgroundDiscriminator(layers.Network):
    """D_b: a logit for each 34 px patch."""

    def __init__(self, width: int, name: str) -> None:
        super().__init__(name=name)
        widths = (width, 2 * width, 4 * width, 1)
        self.convs = [
            keras.layers.Conv2D(filters, 4, stride, name=f"conv{index}")
            for index, (filters, stride) in enumerate(zip(widths, _PATCH_STRIDES, strict=True))
        ]

    def call(self, x: tf.Tensor) -> tf.Tensor:
        for layer in self.convs[:-1]:
            x = leaky(layer(x))
        return layers.full_precision(self.convs[-1](x))

    @staticmethod
    def patches_within(region: tf.Tensor) -> tf.Tensor:
        for stride in _PATCH_STRIDES:
            region = -tf.nn.max_pool2d(-region, 4, stride, "VALID")
        return region


class CodeReader(layers.Network):
    """D_s, or D_t with D_adv: at 128 px, eight convolutions to each vector of logits."""

    def __init__(self, width: int, size: int, outputs: Sequence[int], name: str) -> None:
        super().__init__(name=name)
        halvings = size.bit_length() - 3
        self.first = layers.conv(width, 4, 2, name="first", activation=leaky)
        kernels = [(4, 2)] * (halvings - 1) + [(3, 1)] * 2
        self.rows = [
            Normed(layers.conv(width << min(i, 3), *kernel, name="conv"), f"row{i}", leaky)
            for i, kernel in enumerate(kernels, 1)
        ]
        self.heads = [keras.layers.Conv2D(n, 4, name=f"head{i}") for i, n in enumerate(outputs)]

    def call(self, image: tf.Tensor) -> list[tf.Tensor]:
        x = self.first(image)
        for row in self.rows:
            x = row(x)
        return [layers.full_precision(head(x)[:, 0, 0]) for head in self.heads]


class Encoders(layers.Network):
    """As MixNMatch's: one for the shape feature, and one for each code."""

    def __init__(self, config: Config, name: str) -> None:
        super().__init__(name=name)
        width, partgan = config.encoders.width, config.partgan
        widths = [width << min(level, 3) for level in range(partgan.size.bit_length() - 3)]
        self.feature = Unet(widths, SHAPE_CHANNELS, "feature", skips_input=False)
        self.readers = [
            CodeReader(width, partgan.size, [count], f"code{index}")
            for index, count in enumerate(partgan.code_counts)
        ]

    def call(self, photo: tf.Tensor, frozen: list[tf.Tensor]) -> tuple[tf.Tensor, list[tf.Tensor]]:
        return self.feature(photo), [reader(photo)[0] for reader in self.readers]
