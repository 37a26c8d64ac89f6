"""PartGAN's shape stage with guides: learning to draw their shape features."""

from typing import Any

import tensorflow as tf

from tf_stamps.config import Config
from tf_stamps.config.partgan import SHAPE_CHANNELS, ShapeConfig
from tf_stamps.data import shape_features
from tf_stamps.data.leaning import leans_right, mirrored
from tf_stamps.data.streams import Batch
from tf_stamps.losses import adversarial
from tf_stamps.losses.latent import code_information
from tf_stamps.losses.objectives import weighted_sum
from tf_stamps.networks.building import square
from tf_stamps.networks.layers import resized
from tf_stamps.networks.partgan_compact import ShapeDiscriminator
from tf_stamps.training.gan import Gan, Losses, lazy_penalty, means


class ShapeGan(Gan):
    settings: ShapeConfig

    def __init__(self, config: Config, **options: Any) -> None:
        super().__init__(config, "shape")
        self.partgan, self.is_one_sided = config.partgan, config.augmentation.flip
        size = self.partgan.feature_size
        discriminator = ShapeDiscriminator(config, "discriminator")
        discriminator(square(size, 1), square(size // 4, SHAPE_CHANNELS - 1))
        self.prepare([], discriminator, **options)

    def losses_of(self, batch: Batch) -> Losses:
        code, real = batch["real_codes"][:, 1], self._judged(self._real(batch))
        fake = self.generator(batch["latent"], tf.one_hot(code, self.partgan.shape_codes))
        real_logits, real_code = self.discriminator(*real)
        fake_logits, fake_code = self.discriminator(*self._judged(fake))

        def penalty(*inputs: tf.Tensor) -> tf.Tensor:
            return adversarial.r1_penalty(lambda x: self.discriminator(*x)[0], inputs)

        terms = means(
            adversarial=adversarial.generator_hinge(fake_logits),
            shape_code=code_information(fake_code, code),
        )
        critic = means(
            hinge=adversarial.discriminator_hinge(real_logits, fake_logits),
            real_code=code_information(real_code, code),
            r1=lazy_penalty(batch["seed"], penalty, *real),
        )
        weights = self.settings.weights
        return Losses(
            weighted_sum(terms, weights),
            critic["hinge"] + weights.shape_code * critic["real_code"] + weights.r1 * critic["r1"],
            {f"loss/{name}": term for name, term in (terms | critic).items()},
        )

    def _real(self, batch: Batch) -> tf.Tensor:
        flip = leans_right(shape_features.coverage(batch["guide"])) & self.is_one_sided
        return mirrored(batch["guide"], flip)

    @staticmethod
    def _judged(feature: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return feature[..., :1], resized(feature[..., 1:], feature.shape[1] // 4)

    def preview(self, batch: Batch) -> list[tf.Tensor]:
        """A guide, then three shapes of its code."""
        code = tf.one_hot(batch["real_codes"][:, 1], self.partgan.shape_codes)
        drawn = [self.average(tf.roll(batch["latent"], turn, 0), code) for turn in range(3)]
        return [shape_features.shown(feature) for feature in [self._real(batch), *drawn]]
