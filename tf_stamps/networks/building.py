"""From a config to built generators, for training and for export alike."""

from typing import Any

import keras

from tf_stamps.config import Config, Stage
from tf_stamps.config.partgan import SHAPE_CHANNELS
from tf_stamps.networks import compact_mask, compact_texture, paper
from tf_stamps.networks.partgan import ENCODER_DEPTH, NETWORKS, SceneGenerator
from tf_stamps.networks.pretrained import resnet_width
from tf_stamps.networks.unet import PartGenerator

Unbuilt = tuple[keras.Model, list[Any]]  # a network, and inputs to build it on

MASK_NETWORKS = {"compact": compact_mask, "paper": paper}
TEXTURE_NETWORKS = {"compact": compact_texture, "paper": paper}


def square(size: int, channels: int) -> keras.KerasTensor:
    return keras.Input((size, size, channels))


def build_generator(config: Config, stage: Stage, name: str = "generator") -> keras.Model:
    generator, inputs = _BUILDERS[stage](config, name)
    generator(*inputs)
    return generator


def _mask(config: Config, name: str) -> Unbuilt:
    generator = MASK_NETWORKS[config.mask.networks].MaskGenerator(config.mask, name)
    photo = square(config.framing.context_size, 3)
    return generator, [photo, _vector(4), _vector(config.mask.latent_width)]


def _texture(config: Config, name: str) -> Unbuilt:
    generator = TEXTURE_NETWORKS[config.texture.networks].TextureGenerator(config.texture, name)
    channels = {"background": 3, "visible": 1, "mask": 1}
    scene = {part: square(config.framing.size, count) for part, count in channels.items()}
    return generator, [scene, _vector(config.texture.latent_width), _seed()]


def _stamp_parts(config: Config, name: str) -> Unbuilt:
    return PartGenerator(config.stamp_parts, name), [square(config.stamp_parts.size, 1)]


def _shape(config: Config, name: str) -> Unbuilt:
    partgan = config.partgan
    generator = NETWORKS[partgan.networks].ShapeGenerator(partgan, name)
    return generator, [_vector(partgan.latent_width), _vector(partgan.shape_codes)]


def _scene(config: Config, name: str) -> Unbuilt:
    partgan, codes = config.partgan, keras.Input((3,), dtype="int32")
    feature = square(partgan.feature_size, SHAPE_CHANNELS)
    return SceneGenerator(partgan, name), [_vector(partgan.latent_width), codes, _seed(), feature]


def _encoders(config: Config, name: str) -> Unbuilt:
    partgan = config.partgan
    width = resnet_width(partgan.feature_weights)
    frozen = [square(partgan.size >> 1 + level, width << level) for level in range(ENCODER_DEPTH)]
    return NETWORKS[partgan.networks].Encoders(config, name), [square(partgan.size, 3), frozen]


def _parts(config: Config, name: str) -> Unbuilt:
    return PartGenerator(config.parts, name), [square(config.parts.size, SHAPE_CHANNELS)]


_BUILDERS = {
    "mask": _mask,
    "texture": _texture,
    "stamp_parts": _stamp_parts,
    "shape": _shape,
    "scene": _scene,
    "encoders": _encoders,
    "parts": _parts,
}


def _vector(width: int) -> keras.KerasTensor:
    return keras.Input((width,))


def _seed() -> keras.KerasTensor:
    return keras.Input((), dtype="int64")


def named_variables(network: keras.Layer) -> dict[str, keras.Variable]:
    """Variables by their path inside the network, which is how checkpoints know them."""
    named = {variable.path.split("/", 1)[1]: variable for variable in network.weights}
    assert len(named) == len(network.weights), "every layer needs a name of its own"
    return named
