"""PartGAN's generators put together, whichever networks they are."""

from typing import NamedTuple

import keras
import tensorflow as tf

from tf_stamps.config.partgan import PartGanConfig
from tf_stamps.data.leaning import leans_right, mirrored
from tf_stamps.networks import layers, partgan_compact, partgan_paper

ENCODER_DEPTH = 3  # of ResNet-18's four layers
NETWORKS = {"compact": partgan_compact, "paper": partgan_paper}


class Generated(NamedTuple):
    background: tf.Tensor
    feature: tf.Tensor
    pixels: tf.Tensor
    mask: tf.Tensor

    def picture(self) -> tf.Tensor:
        return layers.composite(self.background, self.pixels, self.mask)


class SceneGenerator(layers.Network):
    """What the scene stage learns: backgrounds, textures and, without guides, shapes."""

    def __init__(self, config: PartGanConfig, name: str) -> None:
        super().__init__(name=name, autocast=False)
        networks, self.code_counts = NETWORKS[config.networks], config.code_counts
        self.background = networks.BackgroundGenerator(config, "background")
        self.texture = networks.TextureGenerator(config, "texture")
        self.shape = None if config.is_guided else networks.ShapeGenerator(config, "shape")

    def call(
        self, latent: tf.Tensor, codes: tf.Tensor, seed: tf.Tensor, feature: tf.Tensor | None = None
    ) -> Generated:
        background, shape, texture = self.one_hot(codes)
        feature = feature if self.shape is None else self.shape(latent, shape)
        return Generated(
            self.background(latent, background), feature, *self.texture(feature, texture, seed)
        )

    def one_hot(self, codes: tf.Tensor) -> list[tf.Tensor]:
        return [tf.one_hot(codes[:, index], count) for index, count in enumerate(self.code_counts)]


def generate(sources: dict[str, keras.Model], batch: dict[str, tf.Tensor]) -> Generated:
    """A batch's random pictures, from the generators of the earlier stages."""
    scene, feature = sources["scene"], None
    if "shape" in sources:
        feature = sources["shape"](batch["latent"], scene.one_hot(batch["codes"])[1])
    generated = scene(batch["latent"], batch["codes"], batch["seed"], feature)
    return Generated(*map(tf.stop_gradient, generated))


def frozen_view(resnet: keras.Model | None, photo: tf.Tensor) -> list[tf.Tensor]:
    """What the compact encoders read."""
    return [] if resnet is None else resnet(layers.resized(photo, 2 * photo.shape[1]))


def part_logits(
    generator: keras.Model, feature: tf.Tensor, mask: tf.Tensor, is_one_sided: bool
) -> tf.Tensor:
    flip = leans_right(mask) & is_one_sided
    return mirrored(generator(mirrored(feature, flip)), flip)
