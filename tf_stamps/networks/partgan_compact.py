"""PartGAN's default networks, which are the stamps' building blocks put to its stages."""

from typing import Any

import keras
import tensorflow as tf

from tf_stamps.config import Config
from tf_stamps.config.partgan import PartGanConfig
from tf_stamps.data import shape_features
from tf_stamps.data.leaning import leans_right, mirrored
from tf_stamps.data.shape_features import MEANINGS, PALETTE_WIDTH
from tf_stamps.networks import layers
from tf_stamps.networks.compact_mask import StyledDecoder
from tf_stamps.networks.compact_texture import StyledUnet
from tf_stamps.networks.layers import leaky, resized

_CODE_GAIN = 3.0  # so that a code weighs as much as a latent's many unit Gaussians


class BackgroundGenerator(layers.Network):
    """Draws out of focus, at an eighth of the size: sharp clutter takes far longer to learn.

    The latent is laid out as a grid and only convolved, which leaves no way to paint one layout
    whatever it says.
    """

    def __init__(self, config: PartGanConfig, name: str) -> None:
        super().__init__(name=name)
        self.size, widths = config.size, config.background_widths
        self.convs = [layers.conv(width, 3, name=f"conv{i}") for i, width in enumerate(widths)]
        self.styles = [
            keras.layers.Dense(2 * width, name=f"style{i}") for i, width in enumerate(widths)
        ]
        self.out = layers.conv(3, 1, name="out", kernel_initializer=layers.small_weights())

    def call(self, latent: tf.Tensor, code: tf.Tensor) -> tf.Tensor:
        # Each convolution's padding spoils a rim, so the grid is larger than what is kept.
        side, rim = self.size // 8, len(self.convs)
        x = resized(tf.reshape(latent, (-1, 4, 4, latent.shape[1] // 16)), side + 2 * rim)
        for conv, style in zip(self.convs, self.styles, strict=True):
            x = leaky(layers.modulate(conv(x), style(code)))
        pixels = layers.full_precision(self.out(x))[:, rim:-rim, rim:-rim]
        return tf.tanh(tf.image.resize(pixels, (self.size, self.size), "bicubic"))


class ShapeGenerator(StyledDecoder):
    def __init__(self, config: PartGanConfig, name: str) -> None:
        super().__init__(config.shape_widths, config.mlp_width, 1, name)
        self.meaning = layers.conv(
            MEANINGS, 3, name="meaning", kernel_initializer=layers.small_weights()
        )

    def call(self, latent: tf.Tensor, code: tf.Tensor) -> tf.Tensor:
        field, levels, _ = self.decode(tf.concat([latent, _CODE_GAIN * code], axis=1))
        return shape_features.assemble(field, layers.full_precision(self.meaning(levels[-2])))


class TextureGenerator(StyledUnet):
    """Paints a shape feature from a palette. Each texture code stands for one palette."""

    def __init__(self, config: PartGanConfig, name: str) -> None:
        super().__init__(config.texture_widths, config.mlp_width, True, 2, name)
        shape = (config.texture_codes, PALETTE_WIDTH)
        self.palettes = self.add_weight(
            shape, "zeros", trainable=False, autocast=False, name="palettes"
        )

    def call(
        self, feature: tf.Tensor, code: tf.Tensor, seed: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        flip = leans_right(shape_features.coverage(feature))
        style = _CODE_GAIN * tf.matmul(code, self.palettes)
        pixels = mirrored(self.paint(mirrored(feature, flip), style, seed), flip)
        return pixels, shape_features.coverage(feature, 2)

    def code_of(self, photo: tf.Tensor, feature: tf.Tensor) -> tf.Tensor:
        """The mix of codes that has this object's own palette."""
        unmix = tf.linalg.pinv(tf.convert_to_tensor(self.palettes), rcond=5e-3)
        return shape_features.palette(photo, feature) @ unmix

    def code_logits(self, pixels: tf.Tensor, feature: tf.Tensor) -> tf.Tensor:
        """D_t: a code is the likelier, the nearer its palette is."""
        gaps = shape_features.palette(pixels, feature)[:, None] - self.palettes
        return -(_CODE_GAIN**2) * tf.reduce_sum(gaps**2, axis=-1)


class BackgroundDiscriminator(layers.Network):
    """A logit for each patch of about a third of the picture's side."""

    def __init__(self, width: int, name: str) -> None:
        super().__init__(name=name)
        self.convs = [
            layers.SpectralConv(width << index, *kernel, name=f"conv{index}")
            for index, kernel in enumerate(((3, 1), (3, 1)))
        ]
        self.logits = layers.SpectralConv(1, 1, name="logits")

    def call(self, image: tf.Tensor) -> tf.Tensor:
        x = 4 * image  # spectral norm would not amplify it
        for layer in self.convs:
            x = leaky(layer(x))
        return layers.full_precision(self.logits(x))


class ShapeDiscriminator(layers.Network):
    """Gives a list of one logit, and D_s's logits of the shape codes."""

    def __init__(self, config: Config, name: str) -> None:
        super().__init__(name=name)
        self.convs = [
            layers.conv(width, 4 if index == 0 else 3, 2, name=f"conv{index}")
            for index, width in enumerate(config.shape.discriminator_widths)
        ]
        self.hidden = layers.Mlp([config.partgan.mlp_width], "hidden")
        self.logits = keras.layers.Dense(1 + config.partgan.shape_codes, name="logits")

    def call(self, field: tf.Tensor, meaning: tf.Tensor) -> tuple[list[tf.Tensor], tf.Tensor]:
        x = tf.concat([field, tf.tanh(4 * field)], axis=-1)
        for layer in self.convs:
            x = leaky(layer(x))
            if x.shape[1] == meaning.shape[1]:
                x = tf.concat([x, meaning], axis=-1)
        logits = layers.full_precision(self.logits(self.hidden(layers.flatten(x))))
        return [logits[:, :1]], logits[:, 1:]


class Encoders(layers.Network):
    """One light network on frozen features of the photo at twice its size."""

    def __init__(self, config: Config, name: str) -> None:
        super().__init__(name=name)
        width = config.encoders.width

        def conv(times: int, size: int, stride: int, name: str) -> keras.Layer:
            return layers.Normed(layers.conv(times * width, size, stride, name="conv"), name, leaky)

        self.entries = [conv(times, 1, 1, f"entry{times}") for times in (1, 2, 4)]
        self.downs = [conv(4, 3, 2, f"down{index}") for index in range(2)]
        self.mixes = [conv(times, 3, 1, f"mix{i}") for i, times in enumerate((4, 4, 2, 1))]
        self.narrowings = [layers.conv(times * width, 1, name=f"narrow{times}") for times in (2, 1)]
        near_zero: dict[str, Any] = {"kernel_initializer": layers.small_weights()}
        self.meaning = layers.conv(MEANINGS, 3, name="meaning", **near_zero)
        self.field = layers.conv(1, 1, name="field", **near_zero)
        self.code_counts = config.partgan.code_counts
        self.codes = keras.layers.Dense(sum(self.code_counts), name="codes")

    def call(self, photo: tf.Tensor, frozen: list[tf.Tensor]) -> tuple[tf.Tensor, list[tf.Tensor]]:
        levels = [entry(x) for entry, x in zip(self.entries, frozen, strict=True)]
        for down in self.downs:
            levels.append(down(levels[-1]))
        x = levels.pop()
        summary = tf.concat([tf.reduce_mean(x, (1, 2)), layers.flatten(resized(photo, 4))], axis=1)
        for index, mix in enumerate(self.mixes):
            if index == 2:
                meaning = self.meaning(x)
            x, level = self.narrowings[index - 2](x) if index >= 2 else x, levels.pop()
            x = mix(resized(x, level.shape[1]) + level)
        field, meaning, codes = layers.full_precision((self.field(x), meaning, self.codes(summary)))
        return shape_features.assemble(field, meaning), tf.split(codes, self.code_counts, axis=1)
