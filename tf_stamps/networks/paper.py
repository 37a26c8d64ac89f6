"""The networks of Tables 4 to 11. `configs/paper.toml` holds the tables' widths."""

from collections.abc import Callable

import keras
import tensorflow as tf

from tf_stamps.config.stamps import MaskConfig, TextureConfig
from tf_stamps.data.hiding import box_image
from tf_stamps.networks import layers
from tf_stamps.networks.cpu_convs import CpuConv
from tf_stamps.networks.layers import leaky

DISCRIMINATOR_SCALES = 3


class Row(layers.Block):
    """One row of a table: a convolution, instance norm and an activation."""

    def __init__(
        self,
        conv: keras.Layer,
        name: str,
        norm: bool = True,
        activation: Callable[[tf.Tensor], tf.Tensor] = leaky,
        adaptive: bool = False,
        noise_stream: int | None = None,
    ) -> None:
        super().__init__(name=name)
        self.conv, self.activation, self.noise_stream = conv, activation, noise_stream
        self.norm = layers.instance_norm(affine=not adaptive) if norm else None

    def call(
        self, x: tf.Tensor, style: tf.Tensor | None = None, seed: tf.Tensor | None = None
    ) -> tf.Tensor:
        x = self.conv(x)
        if self.noise_stream is not None:
            x += tf.cast(layers.seeded_noise(seed, self.noise_stream, x.shape[1:]), x.dtype)
        if self.norm is not None:
            x = self.norm(x)
        return self.activation(x if style is None else layers.modulate(x, style))


def _conv(filters: int, size: int, stride: int = 1, name: str = "conv") -> keras.Layer:
    return CpuConv(filters, size, stride, "same", name=name)


def _downsampling_rows(widths: tuple[int, ...], normalise_first: bool) -> list[Row]:
    first = Row(_conv(widths[0], 7), "down0", norm=normalise_first)
    return [first, *(Row(_conv(w, 3, 2), f"down{i}") for i, w in enumerate(widths[1:], 1))]


def _run_blocks(rows: list[Row], x: tf.Tensor, **conditions: tf.Tensor) -> tf.Tensor:
    """Tables 5 and 10: each two rows form a residual block."""
    for first, second in zip(rows[::2], rows[1::2], strict=True):
        x += second(first(x, **conditions), **conditions)
    return x


class MaskGenerator(layers.Network):
    """Tables 4, 5 and 7. One AdaIN scale and shift serves every residual block."""

    def __init__(self, config: MaskConfig, name: str) -> None:
        super().__init__(name=name)
        widths = config.generator_widths
        self.mlp = layers.Mlp([config.mlp_width] * 2 + [2 * widths[-1]], "mlp")
        self.downs = _downsampling_rows(widths, normalise_first=True)
        self.blocks = [
            Row(_conv(widths[-1], 3), f"residual{index}", adaptive=True)
            for index in range(2 * config.residual_blocks)
        ]
        self.ups = [
            Row(
                keras.layers.Conv2DTranspose(width, 3, 2, "same", name="conv"),
                f"up{index}",
                activation=tf.nn.relu,
            )
            for index, width in enumerate(widths[:0:-1])
        ]
        self.out = _conv(1, 7, name="out")

    def call(
        self, background: tf.Tensor, box: tf.Tensor, latent: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        style, x = self.mlp(tf.concat([latent, box], axis=1)), background
        for row in self.downs:
            x = row(x)
        x = _run_blocks(self.blocks, x, style=style)
        for row in self.ups:
            x = row(x)
        return tf.tanh(layers.full_precision(self.out(x))), layers.full_precision(style)


class TextureGenerator(layers.Network):
    """Tables 9 and 10."""

    def __init__(self, config: TextureConfig, name: str) -> None:
        super().__init__(name=name)
        widths, rows = config.generator_widths, 2 * config.residual_blocks

        def noisy_row(conv: keras.Layer, name: str, stream: int) -> Row:
            return Row(conv, name, noise_stream=stream if config.noise else None)

        self.downs = _downsampling_rows(widths, normalise_first=False)
        self.blocks = [
            noisy_row(_conv(widths[-1] + config.latent_width, 3), f"residual{index}", index)
            for index in range(rows)
        ]
        self.ups = [
            noisy_row(layers.UpConv(width, "conv"), f"up{index}", rows + index)
            for index, width in enumerate(widths[-2::-1])
        ]
        self.out = _conv(3, 7, name="out")

    def call(self, scene: dict[str, tf.Tensor], latent: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        def with_latent(x: tf.Tensor) -> tf.Tensor:
            return tf.concat([x, tf.tile(latent[:, None, None], (1, *x.shape[1:3], 1))], axis=-1)

        x = scene["background"]
        for row in self.downs:
            x = row(with_latent(x))
        x = _run_blocks(self.blocks, with_latent(x), seed=seed)
        for row in self.ups:
            x = row(x, seed=seed)
        return tf.tanh(layers.full_precision(self.out(x)))


class _Discriminator(layers.Network):
    """Table 8 at three scales. Gives the logit maps and every hidden layer's features."""

    def __init__(self, config: MaskConfig | TextureConfig, name: str) -> None:
        super().__init__(name=name)
        widths = config.discriminator_widths
        strides = [2] * (len(widths) - 1) + [1]
        self.scales = [
            [
                Row(_conv(width, 4, stride), f"scale{scale}_row{index}", norm=index > 0)
                for index, (width, stride) in enumerate(zip(widths, strides, strict=True))
            ]
            + [_conv(1, 4, name=f"scale{scale}_logits")]
            for scale in range(DISCRIMINATOR_SCALES)
        ]

    def judge(self, image: tf.Tensor) -> tuple[list[tf.Tensor], list[tf.Tensor]]:
        logits, features = [], []
        for *rows, last in self.scales:
            x = image
            for row in rows:
                x = row(x)
                features.append(x)
            logits.append(last(x))
            image = tf.nn.avg_pool2d(image, 2, 2, "VALID")
        return layers.full_precision((logits, features))


class MaskDiscriminator(_Discriminator):
    def call(self, shape: tf.Tensor, box: tf.Tensor) -> tuple[list[tf.Tensor], list[tf.Tensor]]:
        drawn_box = box_image(layers.full_precision(box), shape.shape[1])
        return self.judge(tf.concat([shape, tf.cast(drawn_box, shape.dtype)], axis=-1))


class TextureDiscriminator(_Discriminator):
    def call(
        self, view: tf.Tensor, mask: tf.Tensor, frozen: list[tf.Tensor], latent: tf.Tensor
    ) -> tuple[list[tf.Tensor], list[tf.Tensor]]:
        return self.judge(tf.concat([view, mask], axis=-1))


class TextureEncoder(layers.Network):
    """Table 11."""

    def __init__(self, config: TextureConfig, name: str) -> None:
        super().__init__(name=name)
        self.rows = [Row(_conv(w, 3, 2), f"row{i}") for i, w in enumerate(config.encoder_widths)]
        self.gaussian = layers.GaussianHead(config.latent_width)

    def call(
        self, view: tf.Tensor, mask: tf.Tensor, frozen: list[tf.Tensor]
    ) -> tuple[tf.Tensor, tf.Tensor]:
        x = view * mask
        for row in self.rows:
            x = row(x)
        return self.gaussian(layers.flatten(x))


def backdrop(scene: dict[str, tf.Tensor]) -> tf.Tensor:
    """Objects are judged in their photo."""
    return scene["photo"]
