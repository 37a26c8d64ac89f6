"""Frozen ImageNet networks, filled from PyTorch-layout safetensors files."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import keras
import numpy as np
import safetensors
import tensorflow as tf

from tf_stamps.config import PARTGAN_STAGES, Config, Stage
from tf_stamps.errors import StampError
from tf_stamps.networks import layers

HUB_MODELS = {
    "vgg16": "timm/vgg16.tv_in1k",
    "resnet18": "timm/resnet18.a1_in1k",
    "dinov2": "facebook/dinov2-small",
    "inception": "timm/inception_v3.tv_in1k",
}
_FILE = "model.safetensors"
_FIRST_TENSORS = {
    "vgg16": "features.0.weight",
    "resnet18": "conv1.weight",
    "dinov2": "layernorm.weight",
}
_MEAN, _DEVIATION = np.array([(0.485, 0.456, 0.406), (0.229, 0.224, 0.225)], np.float32)


def imagenet_scaled(photo: tf.Tensor) -> tf.Tensor:
    """From -1..1 to what these weights expect: RGB, unlike Keras's own Caffe-style VGG16."""
    return photo * (0.5 / _DEVIATION) + (0.5 - _MEAN) / _DEVIATION


def constant_conv(layer: keras.layers.Conv2D, x: tf.Tensor) -> tf.Tensor:
    """A frozen "same" convolution with its weights, and its gradient's, as constants of the graph.

    oneDNN repacks a variable kernel at every call, which at a small batch costs more than the sums.
    """
    with tf.init_scope():
        kernel, bias = (tf.cast(weight, x.dtype).numpy() for weight in layer.weights)

    @tf.custom_gradient
    def convolve(x: tf.Tensor) -> tuple[tf.Tensor, Any]:
        turned = kernel[::-1, ::-1].swapaxes(2, 3)
        y = tf.nn.bias_add(tf.nn.conv2d(x, tf.constant(kernel), 1, "SAME"), tf.constant(bias))
        return y, lambda upstream: tf.nn.conv2d(upstream, tf.constant(turned), 1, "SAME")

    return layer.activation(convolve(x))


class Vgg16(layers.Network):
    """`block3_conv3` of VGG16: the phi of Eq. 8."""

    def __init__(self) -> None:
        super().__init__(name="vgg16", trainable=False, autocast=False)
        whole = keras.applications.VGG16(include_top=False, weights=None)
        self.body = keras.Model(whole.input, whole.get_layer("block3_conv3").output)
        self.body.trainable = False

    def call(self, photo: tf.Tensor) -> tf.Tensor:
        x = tf.cast(imagenet_scaled(photo), self.compute_dtype)
        for layer in self.body.layers[1:]:
            x = constant_conv(layer, x) if layer.weights else layer(x)
        return layers.full_precision(x)

    def fill(self, tensors: Any) -> None:
        convs = [layer for layer in self.body.layers if layer.weights]
        for layer, index in zip(convs, (0, 2, 5, 7, 10, 12, 14), strict=True):
            kernel = keras_kernel(tensors, f"features.{index}")
            layer.set_weights([kernel, tensors.get_tensor(f"features.{index}.bias")])


class _FoldedConv(layers.Block):
    """A PyTorch convolution and the batch norm after it, as one convolution."""

    def __init__(self, filters: int, size: int, stride: int, conv: str, norm: str) -> None:
        super().__init__(name=conv.replace(".", "_"))
        self.sources, self.size, self.stride = (conv, norm), size, stride
        padding = "same" if stride == 1 else "valid"
        self.conv = keras.layers.Conv2D(filters, size, stride, padding, name="conv")
        self.is_constant = stride == 1

    def call(self, x: tf.Tensor) -> tf.Tensor:
        if self.is_constant and self.conv.built:
            return constant_conv(self.conv, x)
        return self.conv(x if self.stride == 1 else _pad_like_pytorch(x, self.size))

    def fill(self, tensors: Any) -> None:
        self.conv.set_weights(folded_weights(tensors, *self.sources, epsilon=1e-5))


class Resnet18(layers.Network):
    """The outputs of ResNet-18's first layers."""

    def __init__(self, first_width: int = 64, depth: int = 4) -> None:
        super().__init__(name="resnet18", autocast=False)
        self.stem = _FoldedConv(first_width, 7, 2, "conv1", "bn1")
        self.blocks = [
            self._block(f"layer{layer}.{block}", width, 2 if layer > 1 and block == 0 else 1)
            for layer, width in enumerate((first_width << level for level in range(depth)), 1)
            for block in range(2)
        ]
        self.trainable = False

    @staticmethod
    def _block(name: str, width: int, stride: int) -> list[_FoldedConv]:
        convs = [
            _FoldedConv(width, 3, stride, f"{name}.conv1", f"{name}.bn1"),
            _FoldedConv(width, 3, 1, f"{name}.conv2", f"{name}.bn2"),
        ]
        if stride == 2:
            convs.append(_FoldedConv(width, 1, 2, f"{name}.downsample.0", f"{name}.downsample.1"))
        return convs

    def call(self, photo: tf.Tensor) -> list[tf.Tensor]:
        x = tf.nn.relu(self.stem(imagenet_scaled(photo)))
        x, outputs = tf.nn.max_pool2d(_pad_like_pytorch(x, 3), 3, 2, "VALID"), []
        for first, second, *shortcut in self.blocks:
            x = tf.nn.relu(second(tf.nn.relu(first(x))) + (shortcut[0](x) if shortcut else x))
            outputs.append(x)
        return outputs[1::2]

    def read_variables(self) -> None:
        """For an export, which would otherwise hold each kernel twice more as a constant."""
        for layer in tf.nest.flatten(self.blocks):
            layer.is_constant = False

    def fill(self, tensors: Any) -> None:
        for layer in tf.nest.flatten([self.stem, self.blocks]):
            layer.fill(tensors)


def locate_weights(
    config: Config, stages: Sequence[Stage], named: Mapping[str, Path | None]
) -> dict[str, Path]:
    """A readable file for each frozen network that these stages use."""
    needed = {}
    if "texture" in stages and config.texture.feature_weights == "pretrained":
        needed = {
            "vgg16": config.texture.uses_vgg,
            "resnet18": config.texture.networks == "compact",
        }
    if set(stages) & set(PARTGAN_STAGES) and config.partgan.feature_weights == "pretrained":
        needed = dict.fromkeys(("resnet18", "dinov2"), config.partgan.is_guided)
    paths = {name: named.get(name) or download_weights(name) for name in needed if needed[name]}
    for name, path in paths.items():
        with _opened(name, path) as tensors:
            tensors.get_slice(_FIRST_TENSORS[name])
    return paths


def download_weights(name: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(HUB_MODELS[name], _FILE)
    try:
        return Path(cached if isinstance(cached, str) else hf_hub_download(HUB_MODELS[name], _FILE))
    except Exception as error:  # the hub's errors share no base class
        cause = type(error).__name__
        raise StampError(
            f"Cannot download the {name} weights ({cause}). {_advice(name)}"
        ) from error


def load_pretrained(network: keras.Model, path: Path) -> None:
    with _opened(network.name, path) as tensors:
        network.fill(tensors)


def frozen_resnet(feature_weights: str, files: Mapping[str, Path], depth: int = 4) -> Resnet18:
    resnet = empty_resnet(feature_weights, depth)
    if feature_weights != "random":
        load_pretrained(resnet, files[resnet.name])
    return resnet


def empty_resnet(feature_weights: str, depth: int) -> Resnet18:
    resnet = Resnet18(resnet_width(feature_weights), depth)
    resnet(keras.Input((32, 32, 3)))
    return resnet


def resnet_width(feature_weights: str) -> int:
    """Random features are for tests, which a narrow network keeps quick."""
    return 4 if feature_weights == "random" else 64


def folded_weights(tensors: Any, conv: str, norm: str, epsilon: float) -> list[np.ndarray]:
    """The kernel and bias that do the work of a convolution and its batch norm."""
    gamma, beta, mean, variance = (
        tensors.get_tensor(f"{norm}.{part}")
        for part in ("weight", "bias", "running_mean", "running_var")
    )
    scale = gamma / np.sqrt(variance + epsilon)
    return [keras_kernel(tensors, conv) * scale, beta - mean * scale]


def keras_kernel(tensors: Any, conv: str) -> np.ndarray:
    return tensors.get_tensor(f"{conv}.weight").transpose(2, 3, 1, 0)


def _pad_like_pytorch(x: tf.Tensor, size: int) -> tf.Tensor:
    """With a stride, TensorFlow's "same" pads less on the top and left than PyTorch does."""
    return tf.pad(x, [(0, 0), (size // 2,) * 2, (size // 2,) * 2, (0, 0)])


@contextmanager
def _opened(name: str, path: Path) -> Iterator[Any]:
    try:
        with safetensors.safe_open(path, "numpy") as tensors:
            yield tensors
    except (OSError, ValueError, safetensors.SafetensorError) as error:
        raise StampError(
            f"Cannot read {name} weights from {path}: {error}. {_advice(name)}"
        ) from error


def _advice(name: str) -> str:
    return f"Pass {_FILE} of {HUB_MODELS[name]} with --{name}-weights."
