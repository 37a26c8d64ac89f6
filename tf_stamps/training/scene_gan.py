"""PartGAN's background, shape and texture stages: Eq. 1 to 4 of its supplement."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_stamps.config import Config
from tf_stamps.config.partgan import SceneConfig
from tf_stamps.data import shape_features
from tf_stamps.data.leaning import leans_right, mirrored
from tf_stamps.data.streams import Batch
from tf_stamps.losses import adversarial, matching
from tf_stamps.losses.latent import code_information
from tf_stamps.losses.objectives import weighted_sum
from tf_stamps.networks import layers
from tf_stamps.networks.building import square
from tf_stamps.networks.layers import composite, resized
from tf_stamps.networks.partgan import NETWORKS
from tf_stamps.networks.partgan_paper import CodeReader, stitched
from tf_stamps.networks.pretrained import frozen_resnet
from tf_stamps.networks.projected import ProjectedDiscriminator
from tf_stamps.training.gan import Gan, Losses, means, role_mean

Terms = dict[str, tf.Tensor]

_MOST_TO_CALIBRATE = 4096
_MATCHING_CELLS = 4


class _Critics(layers.Network):
    """Several discriminators as one player."""

    def __init__(self, **critics: tuple[keras.Model, list[Any]]) -> None:
        """Each comes with inputs to build it on."""
        super().__init__(name="discriminator")
        with keras.name_scope(self.name):
            for role, (critic, inputs) in critics.items():
                critic(*inputs)
                setattr(self, role, critic)


class _SceneGan(Gan):
    settings: SceneConfig

    def __init__(self, config: Config, critics: dict[str, Any], **options: Any) -> None:
        super().__init__(config, "scene")
        self.partgan = config.partgan
        patches = NETWORKS[config.partgan.networks].BackgroundDiscriminator(
            config.scene.background_discriminator_width, "background"
        )
        critics = critics | {"background": (patches, [square(config.partgan.size, 3)])}
        self.prepare([], _Critics(**critics), **options)

    def _background_game(
        self, real: tf.Tensor, fake: tf.Tensor, *regions: tf.Tensor | None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Eq. 1 for each player, given the region in which each picture counts."""
        real_logits, fake_logits = ([self.discriminator.background(x)] for x in (real, fake))
        return (
            adversarial.logistic(fake_logits, True, regions[1]),
            adversarial.logistic(real_logits, True, regions[0])
            + adversarial.logistic(fake_logits, False, regions[1]),
        )

    def _totals(self, terms: Terms, critic: Terms, shared: tf.Tensor | float = 0.0) -> Losses:
        weights = self.settings.weights
        return Losses(
            weighted_sum(terms, weights),
            weights.background * critic["background_critic"] + critic["critic"] + shared,
            {f"loss/{name}": term for name, term in (terms | critic).items()},
        )


class PaperSceneGan(_SceneGan):
    def __init__(self, config: Config, **options: Any) -> None:
        partgan, settings = config.partgan, config.scene
        readers = {
            "shape": (settings.shape_discriminator_width, [partgan.shape_codes]),
            "texture": (2 * settings.shape_discriminator_width, [partgan.texture_codes, 1]),
        }
        critics = {
            name: (CodeReader(width, partgan.size, outputs, name), [square(partgan.size, 3)])
            for name, (width, outputs) in readers.items()
        }
        super().__init__(config, critics, **options)

    def losses_of(self, batch: Batch) -> Losses:
        generator, critics, codes = self.generator, self.discriminator, batch["codes"]
        background_code, shape_code, texture_code = generator.one_hot(codes)
        background = generator.background(batch["latent"], background_code, training=True)
        feature = generator.shape(batch["latent"], shape_code, training=True)
        shape, texture = generator.texture.foregrounds(feature, texture_code, training=True)
        picture = composite(background, *stitched(shape, texture))

        real, fake = (critics.texture(x, training=True)[1:] for x in (batch["photo"], picture))
        read_shape = critics.shape(shape[0] * shape[1], training=True)[0]
        read_texture = critics.texture(texture[0] * texture[1], training=True)[0]
        outside = critics.background.patches_within(batch["outside"])
        background_term, background_critic = self._background_game(
            batch["photo"], background, outside, None
        )
        information = means(
            shape_code=code_information(read_shape, codes[:, 1]),
            texture_code=code_information(read_texture, codes[:, 2]),
        )
        terms = means(background=background_term, adversarial=adversarial.logistic(fake, True))
        critic = means(
            background_critic=background_critic,
            critic=adversarial.logistic(real, True) + adversarial.logistic(fake, False),
        )
        # Both players raise the mutual information.
        shared = weighted_sum(information, self.settings.weights)
        return self._totals(terms | information, critic, shared)

    def preview(self, batch: Batch) -> list[tf.Tensor]:
        drawn = self.average(batch["latent"], batch["codes"], batch["seed"])
        return [drawn.background, tf.tile(2 * drawn.mask - 1, (1, 1, 1, 3)), drawn.picture()]


class GuidedSceneGan(_SceneGan):
    """Paints real guides: half of them in their own palette, and half in a random code's."""

    def __init__(self, config: Config, weight_files: Mapping[str, Path], **options: Any) -> None:
        resnet = frozen_resnet(config.partgan.feature_weights, weight_files)
        view, mask = square(config.partgan.size, 3), square(config.partgan.size, 1)
        critic = ProjectedDiscriminator(config.scene.discriminator_widths, "texture")
        super().__init__(config, {"texture": (critic, [view, mask, resnet(view)])}, **options)
        self.resnet = resnet

    def losses_of(self, batch: Batch) -> Losses:
        generator, guide, is_own = self.generator, batch["guide"], batch["real"]
        background = generator.background(
            batch["latent"], generator.one_hot(batch["real_codes"])[0]
        )
        own = tf.stop_gradient(generator.texture.code_of(batch["photo"], guide))
        code = tf.where(is_own[:, None] > 0, own, generator.one_hot(batch["codes"])[2])
        painted, mask = generator.texture(guide, code, batch["seed"])

        flip, backdrop = leans_right(mask), tf.stop_gradient(resized(background, 4))
        photo, pixels, region = (
            self._rolled(mirrored(x, flip), self.settings.jitter)
            for x in (batch["photo"], painted, mask)
        )
        real, fake = (composite(resized(backdrop, x.shape[1]), x, region) for x in (photo, pixels))
        (real_logits, real_features), (fake_logits, fake_features) = (
            self.discriminator.texture(view, region, self.resnet(view)) for view in (real, fake)
        )
        small_fake, small_real = (resized(view, self.partgan.size // 8) for view in (fake, real))
        information = code_information(
            generator.texture.code_logits(painted, guide), batch["codes"][:, 2]
        )
        background_term, background_critic = self._outside_game(batch, background)
        terms = means(
            background=background_term,
            background_colour=self._colour_gap(batch, background),
            adversarial=adversarial.generator_hinge(fake_logits, region),
        ) | {
            "texture_code": role_mean(information, 1 - is_own, 0.5),
            "image_reconstruction": role_mean(
                matching.reconstruction(small_fake, small_real, region), is_own, 0.5
            ),
            "feature_matching": role_mean(
                matching.feature_matching(fake_features, real_features, region, _MATCHING_CELLS),
                is_own,
                0.5,
            ),
        }
        hinge = adversarial.discriminator_hinge(real_logits, fake_logits, region)
        return self._totals(terms, means(background_critic=background_critic, critic=hinge))

    def _outside_game(self, batch: Batch, background: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Few whole patches miss so tight a box, so the box is blanked in both pictures.

        The photo is rolled, which takes what is outside its box to every place in turn.
        """
        size, seam = self.partgan.size // 8, [(0, 0), (1, 0), (1, 0), (0, 0)]
        outside = tf.floor(resized(batch["outside"], size) + 1e-3)
        outside *= tf.pad(tf.ones_like(outside[:, 1:, 1:]), seam)
        real, outside = (
            self._rolled(x, size // 2) for x in (resized(batch["photo"], size), outside)
        )
        return self._background_game(
            real * outside, resized(background, size) * outside, outside, outside
        )

    def _rolled(self, pictures: tf.Tensor, reach: int) -> tf.Tensor:
        """Anew at each step, or the generator paints a grid that suits the frozen strides."""
        if not reach:
            return pictures
        shift = tf.random.stateless_uniform([2], self.step_seed(), -reach, reach, tf.int32)
        return tf.roll(pictures, shift, (1, 2))

    @staticmethod
    def _colour_gap(batch: Batch, background: tf.Tensor) -> tf.Tensor:
        """A background code stands for a mean colour."""
        outside = batch["outside"]
        gap = tf.reduce_sum(
            resized(background - batch["photo"], outside.shape[1]) * outside, (1, 2)
        )
        return tf.reduce_mean(tf.abs(gap) / (tf.reduce_sum(outside, (1, 2)) + 1), axis=1)

    def calibrate(self, dataset: tf.data.Dataset, examples: int) -> None:
        """Each texture code gets the mean palette of its photos, or of all if it has none."""
        count = min(2 * examples, _MOST_TO_CALIBRATE) // self.settings.batch_size + 1
        rows = dataset.take(count).map(
            lambda x: (shape_features.palette(x["photo"], x["guide"]), x["real_codes"][:, 2])
        )
        palettes, codes = map(np.concatenate, zip(*rows, strict=True))
        table = [
            (palettes[codes == code] if code in codes else palettes).mean(axis=0)
            for code in range(self.partgan.texture_codes)
        ]
        for generator in (self.generator, self.average):
            generator.texture.palettes.assign(np.stack(table))

    def preview(self, batch: Batch) -> list[tf.Tensor]:
        """A photo, its guide painted in its own palette, and then in two codes."""
        drawn = [
            self.average(batch["latent"], codes, batch["seed"], batch["guide"])
            for codes in (batch["real_codes"], batch["codes"], tf.roll(batch["codes"], 1, 0))
        ]
        code = self.average.texture.code_of(batch["photo"], batch["guide"])
        own, _ = self.average.texture(batch["guide"], code, batch["seed"])
        drawn[0] = drawn[0]._replace(pixels=own)
        return [batch["photo"], *(generated.picture() for generated in drawn)]
