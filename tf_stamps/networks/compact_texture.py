"""The default texture networks, which work on a square window around the object."""

import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_stamps.config.stamps import TextureConfig
from tf_stamps.networks import layers
from tf_stamps.networks.detail import DetailCritic, Detailer
from tf_stamps.networks.layers import leaky
from tf_stamps.networks.projected import ProjectedDiscriminator, Standardiser

Scene = dict[str, tf.Tensor]  # what `data.hiding.hide_object` gives

_LIGHT_CELLS = 2
_DIMMING = 0.6  # the power of a dim scene's exposure that scales the object's brightness
# Of each frozen layer. If the finest weighs as much as the others, the generator paints hatching.
_GAINS = (1.0, 1.5, 3.0, 3.0)
_COMPONENTS = 16
_COLOUR_EMPHASIS = 3  # three colour channels compete with hundreds of feature channels
_FIRST_VARIANCE = 0.1


def scene_light(scene: Scene) -> tf.Tensor:
    """The visible background's mean colour in each quarter of the window.

    This is all that these networks learn of a scene. Shown its detail, they recognise the
    training photo and paint the object that belongs to it, whatever the latent says.
    """
    colour, seen = (
        layers.resized(layers.full_precision(scene[part]), _LIGHT_CELLS)
        for part in ("background", "visible")
    )
    overall = tf.reduce_sum(colour, (1, 2), True) / (tf.reduce_sum(seen, (1, 2), True) + 1e-6)
    return (colour + 0.05 * overall) / (seen + 0.05)


def brightness(light: tf.Tensor) -> tf.Tensor:
    """From just above 0 for black to about 1 for white."""
    return tf.reduce_mean(light, (1, 2, 3), keepdims=True) / 2 + 0.52


def backdrop(scene: Scene) -> tf.Tensor:
    """What real and painted objects are judged on: the scene's light, without its clutter."""
    return tf.image.resize(scene_light(scene), scene["visible"].shape[1:3])


class _StyledLevel(layers.Block):
    """One resolution of the decoder: add noise, apply the style, then refine."""

    def __init__(self, width: int, refine: bool, noise_stream: int | None, name: str) -> None:
        super().__init__(name=name)
        self.noise_stream = noise_stream
        self.style = keras.layers.Dense(
            2 * width, kernel_initializer=layers.small_weights(0.03), name="style"
        )
        if noise_stream is not None:
            self.noise = layers.conv(
                width, 1, name="noise", use_bias=False, kernel_initializer=layers.small_weights()
            )
        self.norm = layers.instance_norm(affine=False)
        self.refine = layers.conv(width, 3, name="refine") if refine else None

    def call(self, x: tf.Tensor, code: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        if self.noise_stream is not None:
            x += self.noise(layers.seeded_noise(seed, self.noise_stream, (*x.shape[1:3], 4)))
        x = leaky(layers.modulate(self.norm(x), self.style(code)))
        return x if self.refine is None else x + leaky(self.refine(x))


class StyledUnet(layers.Network):
    """Paints a layout in the style of a vector. No layer runs at the picture's full size."""

    def __init__(
        self, widths: Sequence[int], mlp_width: int, noise: bool, first_stride: int, name: str
    ) -> None:
        super().__init__(name=name, autocast=False)
        *inner, outer = widths  # from 4 px upwards
        self.mlp = layers.Mlp([mlp_width] * 2, "mlp")
        down_widths = [width // 2 for width in inner[:0:-1]] + [inner[0]]
        self.downs = [
            layers.conv(
                width, *((3, 2) if index else (first_stride + 2, first_stride)), name=f"down{index}"
            )
            for index, width in enumerate(down_widths)
        ]
        self.skips = [layers.conv(width, 1, name=f"skip{i}") for i, width in enumerate(inner[1:])]
        self.ups = [layers.UpConv(w, f"up{i}") for i, w in enumerate([*inner[1:], outer])]
        self.levels = [
            _StyledLevel(
                width,
                refine=index < len(inner),
                noise_stream=index if noise and _is_noisy(index, len(inner)) else None,
                name=f"level{index}",
            )
            for index, width in enumerate(widths)
        ]
        self.out = layers.ShuffleConv(3, "out")

    def paint(self, layout: tf.Tensor, style: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
        x, code, encoded = layout, self.mlp(style), []
        for down in self.downs:
            x = leaky(down(x))
            encoded.append(x)
        x = self.levels[0](encoded.pop(), code, seed)
        for index, (up, level) in enumerate(zip(self.ups, self.levels[1:], strict=True)):
            x = up(x)
            if encoded:
                x += self.skips[index](encoded.pop())
            x = level(x, code, seed)
        return tf.tanh(self.out(x))


class TextureGenerator(StyledUnet):
    """Paints the mask, styled by the latent and the light."""

    def __init__(self, config: TextureConfig, name: str) -> None:
        super().__init__(config.generator_widths, config.mlp_width, config.noise, 4, name)
        self.detail = Detailer(config.detail_width, "detail") if config.detail_width else None
        self.dim = self.add_weight((), "zeros", trainable=False, autocast=False, name="dim")

    def build(self, shape: Any) -> None:
        if self.detail is not None:
            self.detail(tf.zeros((1, 4, 4, 3)), tf.zeros(1, tf.int64))

    def call(
        self, scene: Scene, latent: tf.Tensor, seed: tf.Tensor, training: bool = False
    ) -> tf.Tensor:
        light = scene_light(scene)
        # A scene below `dim` is brightened for the network and its object dimmed after it. That
        # holds even for scenes far darker than any in the training data.
        exposure = brightness(light) / tf.maximum(brightness(light), self.dim)
        style = tf.concat([latent, layers.flatten((light + 1) / exposure - 1)], axis=1)
        pixels = self.paint(2 * scene["mask"] - 1, style, seed)
        # A real object on a black background may be bright, which a dimmed one could not match.
        return pixels if training else (pixels + 1) * exposure**_DIMMING - 1


def _is_noisy(level: int, inner_levels: int) -> bool:
    """Noise goes in at the two finest levels that still have a convolution to shape it."""
    return inner_levels - 2 <= level < inner_levels


class TextureDiscriminator(ProjectedDiscriminator):
    """Told the latent, it asks whether an object is a good one of its kind, not of any kind."""

    def __init__(self, config: TextureConfig, name: str) -> None:
        super().__init__(config.discriminator_widths, name, is_conditional=True)
        width = config.discriminator_widths[0]
        self.detail = DetailCritic(width, "detail") if config.detail_width else None
        self.standards = [Standardiser(gain, f"standard{i}") for i, gain in enumerate(_GAINS)]

    def build(self, shape: Any) -> None:
        if self.detail is not None:
            self.detail(tf.zeros((1, 8, 8, 3)), tf.zeros((1, 4, 4, 3)))

    def judged(self, frozen: list[tf.Tensor]) -> list[tf.Tensor]:
        return [standard(x) for standard, x in zip(self.standards, frozen, strict=True)]


class TextureEncoder(layers.Network):
    """Reads the frozen features, which the discriminator has paid for, inside the mask.

    It starts as their whitened principal components. So its latents tell species or coats apart
    from the first step, and are spread like sampled ones: a generator that can tell the two
    kinds apart paints blurs for one and garish patterns for the other.
    """

    def __init__(self, config: TextureConfig, name: str) -> None:
        super().__init__(name=name, dtype="float32")
        self.components = max(_COMPONENTS, config.latent_width)
        self.mean = keras.layers.Dense(
            config.latent_width,
            kernel_initializer=keras.initializers.Identity(math.sqrt(1 - _FIRST_VARIANCE)),
            dtype="float32",
            name="mean",
        )
        self.log_variance = self.add_weight(
            (config.latent_width,),
            keras.initializers.Constant(math.log(_FIRST_VARIANCE)),
            name="log_variance",
        )

    def build(self, view_shape: Any, frozen_shape: Any) -> None:  # type: ignore[override]
        width = sum(shape[-1] for shape in [view_shape, *frozen_shape])
        self.centre = self.add_weight((width,), "zeros", trainable=False, name="centre")
        self.axes = self.add_weight(
            (width, self.components), layers.small_weights(), trainable=False, name="axes"
        )
        self.mean.build((None, self.components))

    @staticmethod
    def summarise(view: tf.Tensor, mask: tf.Tensor, frozen: list[tf.Tensor]) -> tf.Tensor:
        means = []
        for x in layers.full_precision([view, *frozen]):
            cell = mask.shape[1] // x.shape[1]
            weights = tf.nn.avg_pool2d(mask, cell, cell, "VALID")
            area = tf.reduce_sum(weights, (1, 2)) + 1e-3
            means.append(tf.reduce_sum(x * weights, (1, 2)) / area)
        return tf.concat(means, axis=1)

    def whiten(self, summaries: tf.Tensor) -> tf.Tensor:
        return tf.matmul(tf.subtract(summaries, self.centre), self.axes)

    def calibrate(self, summaries: np.ndarray) -> None:
        """Find the principal components of real objects' summaries."""
        centre, scale = summaries.mean(axis=0), summaries.std(axis=0)
        scale += 0.1 * scale.mean() + 1e-6
        scale[:3] /= _COLOUR_EMPHASIS
        spreads, axes = np.linalg.eigh(np.cov((summaries - centre) / scale, rowvar=False))
        spreads, axes = spreads[::-1][: self.components], axes[:, ::-1][:, : self.components]
        self.centre.assign(centre)
        self.axes.assign(axes / np.sqrt(spreads.clip(0) + 1e-2) / scale[:, None])

    def call(
        self, view: tf.Tensor, mask: tf.Tensor, frozen: list[tf.Tensor]
    ) -> tuple[tf.Tensor, tf.Tensor]:
        mean = self.mean(self.whiten(self.summarise(view, mask, frozen)))
        return mean, tf.zeros_like(mean) + self.log_variance
