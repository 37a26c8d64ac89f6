"""DINOv2 (Oquab et al., 2024), frozen: features that tell an object's parts from one another."""

from typing import Any

import numpy as np
import tensorflow as tf

from tf_stamps.networks.pretrained import imagenet_scaled, keras_kernel

PATCH = 14
_HEAD_WIDTH = 64
_PROJECTION = "embeddings.patch_embeddings.projection"


class Dino:
    name = "dinov2"

    def __init__(self, precision: str) -> None:
        self._dtype = tf.as_dtype(precision)

    def fill(self, tensors: Any) -> None:
        names = list(tensors.keys())
        self._weights = {name: tf.cast(tensors.get_tensor(name), self._dtype) for name in names}
        self._patches = tf.cast(keras_kernel(tensors, _PROJECTION), self._dtype)
        self._depth = sum(name.endswith("norm1.weight") for name in names)

    def __call__(self, photos: tf.Tensor) -> tf.Tensor:
        """A vector for each 14 px cell of a batch of square photos in -1..1."""
        count, cells = len(photos), photos.shape[1] // PATCH
        x = tf.nn.conv2d(
            tf.cast(imagenet_scaled(photos), self._dtype), self._patches, PATCH, "VALID"
        )
        places = self._weights["embeddings.position_embeddings"]
        trained = int(np.sqrt(places.shape[1]))
        grid = tf.reshape(places[:, 1:], (1, trained, trained, -1))
        x += tf.cast(tf.image.resize(grid, (cells, cells), "bicubic"), self._dtype)
        x = tf.reshape(x + self._weights[f"{_PROJECTION}.bias"], (count, cells**2, -1))
        summary = self._weights["embeddings.cls_token"] + places[:, :1]
        x = tf.concat([tf.tile(summary, (count, 1, 1)), x], axis=1)
        for layer in (f"encoder.layer.{index}" for index in range(self._depth)):
            attended = self._attend(self._normalise(x, f"{layer}.norm1"), f"{layer}.attention")
            x += attended * self._weights[f"{layer}.layer_scale1.lambda1"]
            hidden = tf.nn.gelu(
                self._dense(self._normalise(x, f"{layer}.norm2"), f"{layer}.mlp.fc1")
            )
            x += (
                self._dense(hidden, f"{layer}.mlp.fc2")
                * self._weights[f"{layer}.layer_scale2.lambda1"]
            )
        x = tf.cast(self._normalise(x, "layernorm"), tf.float32)
        return tf.reshape(x[:, 1:], (count, cells, cells, -1))

    def _attend(self, x: tf.Tensor, name: str) -> tf.Tensor:
        def heads(role: str) -> tf.Tensor:
            split = tf.reshape(
                self._dense(x, f"{name}.attention.{role}"), (*x.shape[:2], -1, _HEAD_WIDTH)
            )
            return tf.transpose(split, (0, 2, 1, 3))

        scores = tf.matmul(heads("query") * _HEAD_WIDTH**-0.5, heads("key"), transpose_b=True)
        mixed = tf.transpose(tf.nn.softmax(scores) @ heads("value"), (0, 2, 1, 3))
        return self._dense(tf.reshape(mixed, x.shape), f"{name}.output.dense")

    def _dense(self, x: tf.Tensor, name: str) -> tf.Tensor:
        rows = tf.matmul(
            tf.reshape(x, (-1, x.shape[-1])), self._weights[f"{name}.weight"], transpose_b=True
        )
        return tf.reshape(tf.nn.bias_add(rows, self._weights[f"{name}.bias"]), (*x.shape[:2], -1))

    def _normalise(self, x: tf.Tensor, name: str) -> tf.Tensor:
        x = tf.cast(x, tf.float32)
        mean, variance = tf.nn.moments(x, [-1], keepdims=True)
        x = tf.cast((x - mean) * tf.math.rsqrt(variance + 1e-6), self._dtype)
        return x * self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"]
