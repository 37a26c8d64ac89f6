"""Section 3.2: learning to paint a class into real masks."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from tf_stamps.config import Config
from tf_stamps.data.batches import Batch
from tf_stamps.losses import adversarial, matching
from tf_stamps.losses.latent import kl_divergence, latent_reconstruction
from tf_stamps.losses.objectives import texture_objective
from tf_stamps.losses.weighting import shrink
from tf_stamps.networks.building import TEXTURE_NETWORKS, square
from tf_stamps.networks.pretrained import Resnet18, Vgg16, load_pretrained
from tf_stamps.training.gan import Gan, Losses, only_for, role_mean

SCENE = ("background", "visible", "mask")
_CALIBRATION_EXAMPLES = (32, 512)


class TextureGan(Gan):
    def __init__(self, config: Config, weight_files: Mapping[str, Path], **options: Any) -> None:
        super().__init__(config, "texture")
        settings = self.settings = config.texture
        networks = TEXTURE_NETWORKS[settings.networks]
        self.backdrop = networks.backdrop
        self.is_compact = settings.networks == "compact"
        self.encoded_share = 0.0 if settings.latents == "sampled" else 0.5
        self.resnet = Resnet18() if self.is_compact else None
        self.vgg = Vgg16() if settings.uses_vgg else None

        view, mask = square(config.framing.size, 3), square(config.framing.size, 1)
        frozen = [] if self.resnet is None else self.resnet(view)
        self.encoder = networks.TextureEncoder(settings, "encoder")
        self.encoder(view, mask, frozen)
        discriminator = networks.TextureDiscriminator(settings, "discriminator")
        discriminator(view, mask, frozen)
        for network in (self.resnet, self.vgg):
            if network is not None and settings.feature_weights == "pretrained":
                load_pretrained(network, weight_files[network.name])
        self.prepare([self.encoder], discriminator, **options)

    def losses_of(self, batch: Batch) -> Losses:
        mask, encoded, share = batch["mask"], batch["encoded"], self.encoded_share
        # The paper's losses cover the whole photo; the compact ones only the object.
        region = mask if self.is_compact else None
        backdrop = self.backdrop(batch)
        real_inputs = self._inputs(backdrop, batch["photo"], mask)
        mean, log_variance = self.encoder(*real_inputs)
        from_encoder = mean + tf.exp(log_variance / 2) * batch["latent"]
        latent = tf.where(encoded[:, None] > 0, from_encoder, batch["latent"])
        painted = self.generator(_scene(batch), latent, batch["seed"])
        fake_inputs = self._inputs(backdrop, painted, mask)
        real, fake = real_inputs[0], fake_inputs[0]
        real_logits, real_features = self.discriminator(*real_inputs)
        fake_logits, fake_features = self.discriminator(*fake_inputs)

        small = [shrink(x, self.settings.reconstruction_size) for x in (fake, real)]
        when_encoded = {
            "kl": kl_divergence(mean, log_variance),
            "feature_matching": matching.feature_matching(
                fake_features, real_features, region, self.settings.matching_size
            ),
            "image_reconstruction": matching.reconstruction(*small, mask),
            "perceptual": self._perceptual(encoded, fake, real, mask),
        }
        terms = {name: role_mean(term, encoded, share) for name, term in when_encoded.items()}
        terms["adversarial"] = tf.reduce_mean(adversarial.generator_hinge(fake_logits, region))
        terms["latent_reconstruction"] = role_mean(
            latent_reconstruction(batch["latent"], self._recover_latent(fake_inputs)),
            1 - encoded,
            1 - share,
        )

        hinge = tf.reduce_mean(adversarial.discriminator_hinge(real_logits, fake_logits, region))
        logs = {f"loss/{name}": term for name, term in (terms | {"hinge": hinge}).items()}
        logs["score/real"] = tf.reduce_mean(adversarial.score(real_logits, region))
        logs["score/fake"] = -terms["adversarial"]
        return Losses(texture_objective(terms, self.settings.weights), hinge, logs)

    def calibrate(self, dataset: tf.data.Dataset, examples: int) -> None:
        @tf.function
        def summarise(batch: Batch) -> tf.Tensor:
            inputs = self._inputs(self.backdrop(batch), batch["photo"], batch["mask"])
            return self.encoder.summarise(*inputs)

        if self.is_compact:
            count = np.clip(2 * examples, *_CALIBRATION_EXAMPLES) // self.settings.batch_size + 1
            self.encoder.calibrate(np.concatenate([summarise(b) for b in dataset.take(count)]))

    def _inputs(self, backdrop: tf.Tensor, pixels: tf.Tensor, mask: tf.Tensor) -> tuple[Any, ...]:
        """What the discriminator and the encoder are given of an object."""
        view = _composite(backdrop, pixels, mask)
        return view, mask, [] if self.resnet is None else self.resnet(view)

    def _recover_latent(self, inputs: tuple[Any, ...]) -> tf.Tensor:
        """Eq. 6 trains the generator through the encoder, and must not train the encoder."""
        fixed = [tf.stop_gradient(variable) for variable in self.encoder.trainable_variables]
        others = [tf.convert_to_tensor(v) for v in self.encoder.non_trainable_variables]
        (mean, _), _ = self.encoder.stateless_call(fixed, others, *inputs)
        return mean

    def _perceptual(self, encoded: tf.Tensor, *pictures: tf.Tensor) -> tf.Tensor:
        def loss(fake: tf.Tensor, real: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
            assert self.vgg is not None
            region = mask if self.is_compact else None
            return matching.perceptual(self.vgg(fake), self.vgg(real), region)

        if self.vgg is None:
            return tf.zeros_like(encoded)
        size = self.settings.perceptual_size
        return only_for(encoded, loss, *(shrink(picture, size) for picture in pictures))

    def preview(self, batch: Batch) -> list[tf.Tensor]:
        """The real object, then three painted into its mask."""
        latents = [tf.roll(batch["latent"], turn, axis=0) for turn in range(3)]
        painted = [self.average(_scene(batch), z, batch["seed"]) for z in latents]
        return [_composite(batch["photo"], x, batch["mask"]) for x in [batch["photo"], *painted]]


def _scene(batch: Batch) -> Batch:
    return {part: batch[part] for part in SCENE}


def _composite(behind: tf.Tensor, pixels: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    return behind + mask * (pixels - behind)
