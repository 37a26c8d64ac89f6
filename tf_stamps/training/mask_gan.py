"""Section 3.1: learning a class's shapes."""

from typing import Any

import keras
import tensorflow as tf

from tf_stamps.config import Config
from tf_stamps.config.stamps import MaskConfig
from tf_stamps.data.streams import Batch
from tf_stamps.losses import adversarial, matching
from tf_stamps.losses.latent import latent_reconstruction
from tf_stamps.losses.objectives import mask_objective
from tf_stamps.networks import layers
from tf_stamps.networks.building import MASK_NETWORKS, square
from tf_stamps.networks.layers import resized
from tf_stamps.training.gan import Gan, Losses, Updates, lazy_penalty

FEATURE_DECAY = 0.99
_COARSE = 16


class MaskGan(Gan):
    settings: MaskConfig
    # Early, shapeless blobs match coarse outlines better than shapes with fine legs do.
    selection_margin = 0.06

    def __init__(self, config: Config, **options: Any) -> None:
        super().__init__(config, "mask")
        settings = self.settings = config.mask
        judged = square(
            config.framing.shape_size, 4 if settings.discriminator_sees_background else 1
        )
        box = keras.Input((4,))
        _, styles = self.generator(
            square(config.framing.context_size, 3), box, keras.Input((settings.latent_width,))
        )
        self.decoder = layers.Mlp([settings.latent_width] * 2, "decoder")  # Table 6
        self.decoder(styles if settings.latent_from == "styles" else keras.Input((_COARSE**2,)))
        discriminator = MASK_NETWORKS[settings.networks].MaskDiscriminator(
            settings, "discriminator"
        )
        self.real_means = [
            self.add_weight(layer.shape[1:], "zeros", trainable=False, autocast=False)
            for layer in discriminator(judged, box)[1]
        ]
        self.prepare([self.decoder], discriminator, **options)

    def losses_of(self, batch: Batch) -> Losses:
        real, box, latent = batch["shape"], batch["box"], batch["latent"]
        fake, styles = self.generator(batch["background"], box, latent)
        real_logits, real_features = self._judge(real, box, batch["background"])
        fake_logits, fake_features = self._judge(fake, box, batch["background"])

        real_means = self._moved_means(real_features)
        source = styles if self.settings.latent_from == "styles" else _coarse(fake)
        recovered = layers.full_precision(self.decoder(source))
        terms = {
            "adversarial": tf.reduce_mean(adversarial.generator_hinge(fake_logits)),
            "feature_matching": matching.mean_feature_matching(
                _global_means(fake_features), [mean for _, mean in real_means]
            ),
            "latent_reconstruction": tf.reduce_mean(latent_reconstruction(latent, recovered)),
        }

        hinge = tf.reduce_mean(adversarial.discriminator_hinge(real_logits, fake_logits))
        r1 = self._r1_penalty(batch) if self.settings.weights.r1 else tf.zeros(())
        logs = {f"loss/{name}": term for name, term in (terms | {"hinge": hinge, "r1": r1}).items()}
        logs["score/real"] = tf.reduce_mean(adversarial.score(real_logits))
        logs["score/fake"] = -terms["adversarial"]
        return Losses(
            generator=mask_objective(terms, self.settings.weights),
            discriminator=hinge + self.settings.weights.r1 * r1,
            logs=logs,
            updates=real_means,
        )

    def _judge(self, shape: tf.Tensor, box: tf.Tensor, background: tf.Tensor) -> Any:
        if self.settings.discriminator_sees_background:
            shape = tf.concat([shape, tf.image.resize(background, shape.shape[1:3])], axis=-1)
        return self.discriminator(shape, box)

    def _moved_means(self, real_features: list[tf.Tensor]) -> Updates:
        """The moving averages of Eq. 3, which start from the first batch."""
        decay = tf.where(self.optimizers[0].iterations > 0, FEATURE_DECAY, 0.0)
        return [
            (average, tf.stop_gradient(decay * average + (1 - decay) * mean))
            for average, mean in zip(self.real_means, _global_means(real_features), strict=True)
        ]

    def _r1_penalty(self, batch: Batch) -> tf.Tensor:
        def penalty(real: tf.Tensor, *conditions: tf.Tensor) -> tf.Tensor:
            return adversarial.r1_penalty(lambda x: self._judge(x, *conditions)[0], real)

        inputs = batch["shape"], batch["box"], batch["background"]
        return lazy_penalty(batch["seed"], penalty, *inputs)

    def state(self) -> dict[str, keras.Variable]:
        return super().state() | {f"real_means/{i}": v for i, v in enumerate(self.real_means)}

    def descriptors(self, batch: Batch) -> tuple[tf.Tensor, tf.Tensor]:
        drawn, _ = self.average(batch["background"], batch["box"], batch["latent"])
        return _coarse(drawn), _coarse(batch["shape"])

    def preview(self, batch: Batch) -> list[tf.Tensor]:
        """The real shape, then three drawn for its box."""
        latents = [tf.roll(batch["latent"], turn, axis=0) for turn in range(3)]
        drawn = [self.average(batch["background"], batch["box"], z)[0] for z in latents]
        return [tf.tile(tf.tanh(8 * shape), (1, 1, 1, 3)) for shape in [batch["shape"], *drawn]]


def _coarse(shape: tf.Tensor) -> tf.Tensor:
    return layers.flatten(resized(shape, _COARSE))


def _global_means(features: list[tf.Tensor]) -> list[tf.Tensor]:
    """Means over the whole batch, of which a replica may hold a single example."""
    local = [tf.reduce_mean(layer, axis=0) for layer in features]
    return tf.distribute.get_replica_context().all_reduce("mean", local)
