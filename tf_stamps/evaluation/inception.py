"""Inception v3's pooled features, equal to those of `timm/inception_v3.tv_in1k`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tqdm import tqdm

from tf_stamps.networks.pretrained import download_weights, folded_weights, load_pretrained

_SIZE, _BATCH, _EPSILON = 299, 8, 1e-3

# PyTorch's names for the convolutions, in the order in which Keras creates them.
_A = "1x1 5x5_1 5x5_2 3x3dbl_1 3x3dbl_2 3x3dbl_3 _pool"
_B = "3x3 3x3dbl_1 3x3dbl_2 3x3dbl_3"
_C = "1x1 7x7_1 7x7_2 7x7_3 7x7dbl_1 7x7dbl_2 7x7dbl_3 7x7dbl_4 7x7dbl_5 _pool"
_D = "3x3_1 3x3_2 7x7x3_1 7x7x3_2 7x7x3_3 7x7x3_4"
_E = "1x1 3x3_1 3x3_2a 3x3_2b 3x3dbl_1 3x3dbl_2 3x3dbl_3a 3x3dbl_3b _pool"
_BLOCKS = {"5b 5c 5d": _A, "6a": _B, "6b 6c 6d 6e": _C, "7a": _D, "7b 7c": _E}
_UNITS = [f"Conv2d_{name}" for name in ("1a_3x3", "2a_3x3", "2b_3x3", "3b_1x1", "4a_3x3")] + [
    f"Mixed_{block}.branch{branch}"
    for blocks, branches in _BLOCKS.items()
    for block in blocks.split()
    for branch in branches.split()
]


class Inception(keras.Model):
    def __init__(self) -> None:
        super().__init__(name="inception")
        stock = keras.applications.InceptionV3(
            include_top=False, weights=None, input_shape=(_SIZE, _SIZE, 3), pooling="avg"
        )
        self.body = keras.models.clone_model(
            stock, clone_function=lambda layer: layer, call_function=_call_like_pytorch
        )
        self._features = tf.function(self.call, reduce_retracing=True, autograph=False)

    def fill(self, tensors: Any) -> None:
        def created(kind: type) -> list[keras.Layer]:
            found = [layer for layer in self.body.layers if isinstance(layer, kind)]
            return sorted(found, key=lambda layer: (len(layer.name), layer.name))

        convs, norms = created(keras.layers.Conv2D), created(keras.layers.BatchNormalization)
        for unit, conv, norm in zip(_UNITS, convs, norms, strict=True):
            # Keras's batch norms here have no scale, so it goes into the kernel.
            kernel, bias = folded_weights(tensors, f"{unit}.conv", f"{unit}.bn", _EPSILON)
            conv.set_weights([kernel])
            norm.set_weights([bias, np.zeros_like(bias), np.full_like(bias, 1 - _EPSILON)])

    def call(self, pictures: tf.Tensor) -> tf.Tensor:
        return self.body(tf.image.resize(pictures, (_SIZE, _SIZE)) / 127.5 - 1, training=False)

    def features(self, pictures: Sequence[np.ndarray]) -> np.ndarray:
        starts = tqdm(range(0, len(pictures), _BATCH), "Inception", leave=False, disable=None)
        return np.concatenate([self._features(np.stack(pictures[i : i + _BATCH])) for i in starts])


def load_inception(weights: Path | None = None) -> Inception:
    inception = Inception()
    load_pretrained(inception, weights or download_weights("inception"))
    return inception


def _call_like_pytorch(layer: keras.Layer, *inputs: Any, **options: Any) -> Any:
    """PyTorch's average pooling counts the padding, and Keras's does not."""
    if isinstance(layer, keras.layers.AveragePooling2D):
        return keras.layers.AveragePooling2D(3, 1)(keras.layers.ZeroPadding2D(1)(*inputs))
    return layer(*inputs, **options)
