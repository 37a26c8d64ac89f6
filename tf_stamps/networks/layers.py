"""Building blocks that several networks share."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf

SLOPE = 0.2
_WORTH_A_LOOP = 2**18  # values in one example


def leaky(x: tf.Tensor) -> tf.Tensor:
    return tf.nn.leaky_relu(x, SLOPE)


def full_precision(x: Any) -> Any:
    """Networks may compute in bfloat16; what leaves them is float32."""
    return tf.nest.map_structure(lambda tensor: tf.cast(tensor, tf.float32), x)


def conv(filters: int, size: int, stride: int = 1, *, name: str, **options: Any) -> keras.Layer:
    options.setdefault("kernel_initializer", "he_normal")
    return keras.layers.Conv2D(filters, size, stride, "same", name=name, **options)


class _InstanceNorm(keras.layers.GroupNormalization):
    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        """Batch norm's fused kernel, on one example at a time, is twice as fast as Keras's own."""
        count, *_, channels = inputs.shape
        affine = (self.gamma, self.beta) if self.scale else (tf.ones(channels), tf.zeros(channels))
        scale, shift = full_precision(affine)

        def fused(one: tf.Tensor) -> tf.Tensor:
            return tf.compat.v1.nn.fused_batch_norm(one, scale, shift, epsilon=self.epsilon)[0]

        if count is not None:
            x = tf.concat([fused(one) for one in tf.split(inputs, count)], axis=0)
        elif inputs.shape[1:].num_elements() > _WORTH_A_LOOP:
            x = tf.map_fn(lambda one: fused(one[None])[0], inputs)
        else:
            x = full_precision(inputs)
            x -= tf.reduce_mean(x, (1, 2), True)
            x *= scale * tf.math.rsqrt(tf.reduce_mean(x * x, (1, 2), True) + self.epsilon)
            x = x + shift if self.center else x
        return tf.cast(x, self.compute_dtype)


def instance_norm(name: str = "norm", affine: bool = True) -> keras.Layer:
    return _InstanceNorm(groups=-1, epsilon=1e-5, center=affine, scale=affine, name=name)


def batch_norm(name: str) -> keras.Layer:
    """Over the whole batch, of which a replica may hold a single example."""
    is_shared = tf.distribute.get_strategy().num_replicas_in_sync > 1
    return keras.layers.BatchNormalization(
        momentum=0.9, epsilon=1e-5, synchronized=is_shared, name=name
    )


def small_weights(deviation: float = 0.01) -> keras.Initializer:
    return keras.initializers.RandomNormal(stddev=deviation)


def modulate(x: tf.Tensor, style: tf.Tensor) -> tf.Tensor:
    """A scale and a shift for each channel: with instance norm before it, AdaIN."""
    scale, shift = tf.split(tf.reshape(style, (-1, 1, 1, style.shape[1])), 2, axis=-1)
    return x * (1 + scale) + shift


def seeded_noise(seeds: tf.Tensor, stream: int, shape: Sequence[int]) -> tf.Tensor:
    """Unit Gaussians that depend on each example's seed, not on its batch or replica."""
    return tf.map_fn(
        lambda seed: tf.random.stateless_normal(shape, [seed, stream], alg="philox"),
        seeds,
        fn_output_signature=tf.TensorSpec(shape, tf.float32),
    )


class Block(keras.Layer):
    """A layer made of layers, which build themselves on its first call."""

    def build(self, shape: Any) -> None:
        """Without this, Keras traces every block again for each level of nesting above it."""


class Network(Block, keras.Model):
    pass


class Mlp(Block):
    def __init__(self, widths: Sequence[int], name: str) -> None:
        super().__init__(name=name)
        self.dense = [
            keras.layers.Dense(width, leaky, kernel_initializer="he_normal", name=f"dense{index}")
            for index, width in enumerate(widths)
        ]

    def call(self, x: tf.Tensor) -> tf.Tensor:
        for layer in self.dense:
            x = layer(x)
        return x


class Normed(Block):
    """A convolution, batch norm and an activation."""

    def __init__(
        self, conv: keras.Layer, name: str, activation: Callable[..., tf.Tensor] = tf.nn.relu
    ) -> None:
        super().__init__(name=name)
        self.conv, self.norm, self.activation = conv, batch_norm("norm"), activation

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return self.activation(self.norm(self.conv(x)))


class UpConv(keras.Layer):
    """Nearest-neighbour doubling and a 3x3 convolution, done as one transposed convolution.

    Taps that fall on the same source pixel are summed first, which is 2.25 times less work.
    """

    def __init__(self, filters: int, name: str) -> None:
        super().__init__(name=name)
        self.filters = filters

    def build(self, shape: tuple[int, ...]) -> None:
        self.kernel = self.add_weight((3, 3, shape[-1], self.filters), "he_normal", name="kernel")
        self.bias = self.add_weight((self.filters,), "zeros", name="bias")

    def call(self, x: tf.Tensor) -> tf.Tensor:
        taps = tf.constant([[0, 0, 1], [0, 1, 1], [1, 1, 0], [1, 0, 0]], x.dtype)
        both_axes = tf.reshape(taps[:, None, :, None] * taps[None, :, None, :], (16, 9))
        kernel = both_axes @ tf.reshape(self.kernel, (9, -1))
        kernel = tf.transpose(tf.reshape(kernel, (4, 4, -1, self.filters)), (0, 1, 3, 2))
        shape = (2 * x.shape[1], 2 * x.shape[2], self.filters)
        doubled = tf.nn.conv2d_transpose(x, kernel, (tf.shape(x)[0], *shape), 2, "SAME")
        return tf.nn.bias_add(tf.ensure_shape(doubled, (x.shape[0], *shape)), self.bias)


class ShuffleConv(keras.Layer):
    """Nearest-neighbour doubling and a 5x5 convolution to a few channels, done at half size.

    The four sub-pixels share one kernel, so unlike a free pixel shuffle it draws no checkerboard.
    """

    def __init__(self, filters: int, name: str) -> None:
        super().__init__(name=name)
        self.filters = filters

    def build(self, shape: tuple[int, ...]) -> None:
        kernel_shape = (5, 5, shape[-1], self.filters)
        self.kernel = self.add_weight(kernel_shape, small_weights(0.005), name="kernel")
        self.bias = self.add_weight((self.filters,), "zeros", name="bias")

    def call(self, x: tf.Tensor) -> tf.Tensor:
        # For each sub-pixel, which of three source pixels each of the five taps falls on.
        taps = tf.one_hot([[0, 0, 1, 1, 2], [0, 1, 1, 2, 2]], 3, dtype=x.dtype)
        kernel = tf.einsum("piy,qjx,ijcf->yxcpqf", taps, taps, tf.convert_to_tensor(self.kernel))
        folded = tf.nn.conv2d(x, tf.reshape(kernel, (3, 3, -1, 4 * self.filters)), 1, "SAME")
        folded = tf.nn.bias_add(folded, tf.tile(self.bias, [4]))
        return tf.nn.depth_to_space(full_precision(folded), 2)


class SpectralConv(keras.Layer):
    """A convolution whose kernel is divided by its largest singular value in the forward pass.

    The trainer stores `next_direction()` once a step, so that a call changes no state.
    """

    def __init__(self, filters: int, size: int, stride: int = 1, *, name: str) -> None:
        super().__init__(name=name)
        self.filters, self.size, self.stride = filters, size, stride

    def build(self, shape: tuple[int, ...]) -> None:
        kernel_shape = (self.size, self.size, shape[-1], self.filters)
        self.kernel = self.add_weight(kernel_shape, "he_normal", autocast=False, name="kernel")
        self.bias = self.add_weight((self.filters,), "zeros", name="bias")
        self.direction = self.add_weight(
            (self.filters, 1), "random_normal", trainable=False, autocast=False, name="direction"
        )

    def next_direction(self) -> tf.Tensor:
        """One step of power iteration."""
        matrix = tf.reshape(self.kernel, (-1, self.filters))
        return tf.math.l2_normalize(tf.matmul(matrix, matrix @ self.direction, transpose_a=True))

    def call(self, x: tf.Tensor) -> tf.Tensor:
        matrix = tf.reshape(self.kernel, (-1, self.filters))
        largest = tf.norm(matrix @ tf.stop_gradient(self.next_direction()))
        kernel = tf.cast(self.kernel / largest, x.dtype)
        return tf.nn.bias_add(tf.nn.conv2d(x, kernel, self.stride, "SAME"), self.bias)


class GaussianHead(Block):
    """An encoder's last layers: the mean and the log variance of a latent vector."""

    def __init__(self, width: int, name: str = "gaussian") -> None:
        super().__init__(name=name)
        self.mean = keras.layers.Dense(width, name="mean")
        # Starting narrow lets the generator see a signal before the KL term widens it.
        self.log_variance = keras.layers.Dense(
            width,
            kernel_initializer=small_weights(),
            bias_initializer=keras.initializers.Constant(-2),
            name="log_variance",
        )

    def call(self, x: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return full_precision((self.mean(x), self.log_variance(x)))


def resized(x: tf.Tensor, size: int) -> tf.Tensor:
    """A batch of square maps, averaged down or interpolated up."""
    if (factor := x.shape[1] // size) and x.shape[1] % size == 0:
        return x if factor == 1 else tf.nn.avg_pool2d(x, factor, factor, "VALID")
    return tf.cast(tf.image.resize(x, (size, size), antialias=factor > 0), x.dtype)


def composite(behind: tf.Tensor, pixels: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    return behind + mask * (pixels - behind)


def flatten(x: tf.Tensor) -> tf.Tensor:
    return tf.reshape(x, (-1, x.shape[1:].num_elements()))
