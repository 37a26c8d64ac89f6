"""Convolutions that equal the plain ones, and that a CPU computes several times faster."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

_LEAST_WIDTH = 128  # below it, the transforms cost more than they save
_MOST_THIN_FILTERS = 4

# Lavin and Gray, 2016: for each tile size, the transforms of the input, the kernel and the output.
_WINOGRAD = {
    2: (
        [[1, 0, -1, 0], [0, 1, 1, 0], [0, -1, 1, 0], [0, 1, 0, -1]],
        np.array([[2, 0, 0], [1, 1, 1], [1, -1, 1], [0, 0, 2]]) / 2,
        [[1, 1, 1, 0], [0, 1, -1, -1]],
    ),
    4: (
        [
            [4, 0, -5, 0, 1, 0],
            [0, -4, -4, 1, 1, 0],
            [0, 4, -4, -1, 1, 0],
            [0, -2, -1, 2, 1, 0],
            [0, 2, -1, -2, 1, 0],
            [0, 4, 0, -5, 0, 1],
        ],
        np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24,
        [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]],
    ),
}


class CpuConv(keras.layers.Conv2D):
    """A "same" convolution that takes a shortcut where one fits. cuDNN has its own."""

    def convolution_op(self, inputs: tf.Tensor, kernel: Any) -> tf.Tensor:
        size, _, channels, filters = kernel.shape
        # Tiles of 4 would make bfloat16's rounding six times as large.
        tile = 4 if inputs.dtype == tf.float32 else 2
        if self.strides == (1, 1) and not tf.config.list_logical_devices("GPU"):
            if size % 2 and filters <= _MOST_THIN_FILTERS:
                return by_columns(inputs, tf.convert_to_tensor(kernel))
            if size == 3 and min(channels, filters) >= _LEAST_WIDTH and inputs.shape[1] % tile == 0:
                return winograd(inputs, tf.convert_to_tensor(kernel), tile)
        return super().convolution_op(inputs, kernel)


def winograd(x: tf.Tensor, kernel: tf.Tensor, tile: int) -> tf.Tensor:
    """A 3x3 convolution of square maps, with 2.25 or 4 times fewer products."""
    side, (channels, filters), span = x.shape[1], kernel.shape[2:], tile + 2
    tiles, count = side // tile, x.shape[0] or tf.shape(x)[0]
    into, widen, back = (tf.constant(np.kron(m, m), x.dtype) for m in _WINOGRAD[tile])

    down, across, row, column = np.ix_(*map(range, (span, span, tiles, tiles)))
    places = ((tile * row + down) * (side + 2) + tile * column + across).reshape(span**2, 1, -1)
    pixels = tf.reshape(tf.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)]), (-1, channels))
    patches = tf.gather(pixels, places + tf.range(count)[:, None] * (side + 2) ** 2)

    spectra = tf.reshape(into @ tf.reshape(patches, (span**2, -1)), (span**2, -1, channels))
    kernels = tf.reshape(widen @ tf.reshape(kernel, (9, -1)), (span**2, channels, filters))
    y = back @ tf.reshape(spectra @ kernels, (span**2, -1))
    y = tf.transpose(tf.reshape(y, (tile, tile, -1, tiles, filters)), (2, 0, 3, 1, 4))
    return tf.ensure_shape(tf.reshape(y, (-1, side, side, filters)), (*x.shape[:3], filters))


def by_columns(x: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    """A convolution to so few filters would leave most of each vector register idle.

    So each column of the kernel is a filter of its own, and the columns are then shifted and added.
    """
    size, _, channels, filters = kernel.shape
    columns = tf.reshape(tf.transpose(kernel, (0, 2, 1, 3)), (size, 1, channels, -1))
    adding = np.eye(size * filters).reshape(1, -1, size, filters).swapaxes(1, 2)
    return tf.nn.conv2d(
        tf.nn.conv2d(x, columns, 1, "SAME"), tf.constant(adding, x.dtype), 1, "SAME"
    )
