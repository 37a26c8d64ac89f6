"""Section 3.2: learning to paint a class into real masks."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_stamps.config import Config
from tf_stamps.config.stamps import TextureConfig
from tf_stamps.data.streams import Batch
from tf_stamps.losses import adversarial, matching
from tf_stamps.losses.latent import kl_divergence, latent_reconstruction
from tf_stamps.losses.objectives import detail_objective, texture_objective
from tf_stamps.networks import compact_texture, layers
from tf_stamps.networks.building import TEXTURE_NETWORKS, named_variables, square
from tf_stamps.networks.latent_prior import ANCHORS, LatentPrior, build_prior
from tf_stamps.networks.layers import composite, resized
from tf_stamps.networks.pretrained import Vgg16, frozen_resnet, load_pretrained
from tf_stamps.training.gan import Gan, Losses, only_for, role_mean
from tf_stamps.training.viewpoints import Viewpoint

View = tuple[tf.Tensor, tf.Tensor, list[tf.Tensor]]  # the picture, its mask, its frozen features

SCENE = ("background", "visible", "mask")
_FEWEST_TO_CALIBRATE = 32
_DIM_SHARE = 0.25  # of the training scenes


class TextureGan(Gan):
    settings: TextureConfig

    def __init__(self, config: Config, weight_files: Mapping[str, Path], **options: Any) -> None:
        super().__init__(config, "texture")
        settings = self.settings = config.texture
        networks = TEXTURE_NETWORKS[settings.networks]
        self.backdrop = networks.backdrop
        self.is_compact = settings.networks == "compact"
        self.has_detail = config.has_detail
        self.encoded_share = 0.0 if settings.latents == "sampled" else 0.5
        self.resnet = (
            frozen_resnet(settings.feature_weights, weight_files) if self.is_compact else None
        )
        self.vgg = Vgg16() if settings.uses_vgg else None

        view, mask = square(config.framing.size, 3), square(config.framing.size, 1)
        frozen = [] if self.resnet is None else self.resnet(view)
        self.encoder = networks.TextureEncoder(settings, "encoder")
        self.encoder(view, mask, frozen)
        discriminator = networks.TextureDiscriminator(settings, "discriminator")
        discriminator(view, mask, frozen, keras.Input((settings.latent_width,)))
        if self.vgg is not None and settings.feature_weights == "pretrained":
            load_pretrained(self.vgg, weight_files[self.vgg.name])
        self.prior = build_prior(config)
        if self.prior is not None:
            shape = (ANCHORS, self.encoder.components)
            self.anchors = self.add_weight(shape, "zeros", trainable=False, autocast=False)
        self.prepare([self.encoder], discriminator, **options)

    def losses_of(self, batch: Batch) -> Losses:
        encoded, share, backdrop = batch["encoded"], self.encoded_share, self.backdrop(batch)
        real_whole, real_view = self._views(backdrop, batch["photo"], batch["mask"])
        real, mask, _ = real_view
        # The paper's losses cover the whole photo; the compact ones only the object.
        region = mask if self.is_compact else None
        mean, log_variance = self.encoder(*real_whole)
        from_encoder = mean + tf.exp(log_variance / 2) * batch["latent"]
        drawn = tf.stop_gradient(self._steered(batch, batch["latent"]))
        latent = tf.where(encoded[:, None] > 0, from_encoder, drawn)
        painted = self.generator(_scene(batch), latent, batch["seed"], training=True)
        fake_whole, fake_view = self._views(backdrop, painted, batch["mask"])
        fake = fake_view[0]
        # Without an encoded half, a real object has no latent to be judged by.
        kinds = [tf.stop_gradient(z) * float(share > 0) for z in (from_encoder, latent)]
        real_logits, real_features = self.discriminator(*real_view, kinds[0])
        fake_logits, fake_features = self.discriminator(*fake_view, kinds[1])

        small_fake, small_real = (
            resized(x, self.settings.reconstruction_size) for x in (fake, real)
        )
        when_encoded = {
            "kl": kl_divergence(mean, log_variance),
            "feature_matching": matching.feature_matching(
                fake_features, real_features, region, self.settings.matching_size
            ),
            "image_reconstruction": matching.reconstruction(small_fake, small_real, mask),
            "perceptual": self._perceptual(encoded, fake, real, mask),
        }
        terms = {name: role_mean(term, encoded, share) for name, term in when_encoded.items()}
        terms["adversarial"] = tf.reduce_mean(adversarial.generator_hinge(fake_logits, region))
        # Left unused, the frozen network's pass over the whole painted object is pruned.
        recovers = self.settings.weights.latent_reconstruction > 0
        recovered = self._recover_latent(fake_whole) if recovers else drawn
        terms["latent_reconstruction"] = role_mean(
            latent_reconstruction(drawn, recovered), 1 - encoded, 1 - share
        )

        hinge = tf.reduce_mean(adversarial.discriminator_hinge(real_logits, fake_logits, region))
        objective = texture_objective(terms, self.settings.weights)
        if self.has_detail:
            terms |= self._detail_terms(batch)
            objective += detail_objective(terms, self.settings.weights)
        logs = {f"loss/{name}": term for name, term in (terms | {"hinge": hinge}).items()}
        logs["score/real"] = tf.reduce_mean(adversarial.score(real_logits, region))
        logs["score/fake"] = -terms["adversarial"]
        # The prior follows the encoder as it learns.
        updates = [(self.prior.latents, self.encoder.mean(self.anchors))] if self.prior else []
        return Losses(objective, hinge + terms.get("detail_hinge", 0.0), logs, updates)

    def _detail_terms(self, batch: Batch) -> dict[str, tf.Tensor]:
        """The detail stage learns to restore softened patches of real objects."""
        real, soft, region = batch["patch"], batch["soft_patch"], batch["patch_mask"]
        fake = self.generator.detail(soft, batch["seed"])
        real_logits, fake_logits = (self.discriminator.detail(x, soft) for x in (real, fake))
        terms = {
            "detail_reconstruction": matching.reconstruction(fake, real, region),
            "detail_adversarial": adversarial.generator_hinge(fake_logits, region),
            "detail_hinge": adversarial.discriminator_hinge(real_logits, fake_logits, region),
        }
        return {name: tf.reduce_mean(term) for name, term in terms.items()}

    def calibrate(self, dataset: tf.data.Dataset, examples: int) -> None:
        @tf.function
        def summarise(batch: Batch) -> tuple[tf.Tensor, ...]:
            level = compact_texture.brightness(compact_texture.scene_light(batch))
            return self._summary(batch, batch["photo"]), LatentPrior.outline(batch["mask"]), level

        @tf.function
        def features_of(batch: Batch) -> list[tf.Tensor]:
            _, mask, frozen = self._view(self.backdrop(batch), batch["photo"], batch["mask"])
            return [mask, *frozen]

        if not self.is_compact:
            return
        count = np.clip(2 * examples, _FEWEST_TO_CALIBRATE, ANCHORS) // self.settings.batch_size + 1
        summaries, outlines, levels = map(
            np.concatenate, zip(*map(summarise, dataset.take(count)), strict=True)
        )
        self.encoder.calibrate(summaries)
        # In batches of the usual size, since one large one would hold a gigabyte more.
        few = dataset.take(math.ceil(2 * _FEWEST_TO_CALIBRATE / self.settings.batch_size))
        mask, *frozen = (tf.concat(x, 0) for x in zip(*map(features_of, few), strict=True))
        for standard, features in zip(self.discriminator.standards, frozen, strict=True):
            standard.calibrate(features, mask)
        for generator in (self.generator, self.average):
            generator.dim.assign(np.quantile(levels, _DIM_SHARE))
        if self.prior is not None:
            rows = np.arange(ANCHORS) % len(summaries)
            self.anchors.assign(self.encoder.whiten(summaries[rows]))
            self.prior.outlines.assign(outlines[rows])
            self.prior.latents.assign(self.encoder.mean(self.anchors))

    def state(self) -> dict[str, keras.Variable]:
        if self.prior is None:
            return super().state()
        prior = {f"prior/{name}": value for name, value in named_variables(self.prior).items()}
        return super().state() | prior | {"anchors": self.anchors}

    def descriptors(self, batch: Batch) -> tuple[tf.Tensor, tf.Tensor]:
        painted = self._sampled(batch, batch["latent"])
        return self._summary(batch, painted), self._summary(batch, batch["photo"])

    def _summary(self, batch: Batch, pixels: tf.Tensor) -> tf.Tensor:
        """The object's mean frozen features or, for the paper's networks, its coarse colours."""
        if not self.is_compact:
            return layers.flatten(resized(pixels * batch["mask"], 4))
        return self.encoder.summarise(*self._view(self.backdrop(batch), pixels, batch["mask"]))

    def _sampled(self, batch: Batch, latent: tf.Tensor) -> tf.Tensor:
        """What the averaged generator would paint for a user."""
        return self.average(_scene(batch), self._steered(batch, latent), batch["seed"])

    def _steered(self, batch: Batch, latent: tf.Tensor) -> tf.Tensor:
        return latent if self.prior is None else self.prior(latent, batch["mask"])

    def _views(self, backdrop: tf.Tensor, pixels: tf.Tensor, mask: tf.Tensor) -> tuple[View, View]:
        """The whole object for the encoder, and the same from this step's viewpoint, to judge."""
        whole, settings = self._view(backdrop, pixels, mask), self.settings
        close_up = settings.close_up if self.is_compact else 1
        if close_up == 1 and not settings.jitter:
            return whole, whole
        seen = Viewpoint.drawn(self.step_seed(), mask.shape[1], settings.jitter, close_up)
        return whole, self._view(backdrop, seen.show(pixels), seen.show(mask, "triangle"))

    def _view(self, backdrop: tf.Tensor, pixels: tf.Tensor, mask: tf.Tensor) -> View:
        """What the discriminator and the encoder are given of an object."""
        picture = composite(backdrop, pixels, mask)
        return picture, mask, [] if self.resnet is None else self.resnet(picture)

    def _recover_latent(self, view: View) -> tf.Tensor:
        """Eq. 6 trains the generator through the encoder, and must not train the encoder."""
        fixed = [tf.stop_gradient(variable) for variable in self.encoder.trainable_variables]
        others = [tf.convert_to_tensor(v) for v in self.encoder.non_trainable_variables]
        (mean, _), _ = self.encoder.stateless_call(fixed, others, *view)
        return mean

    def _perceptual(self, encoded: tf.Tensor, *pictures: tf.Tensor) -> tf.Tensor:
        def loss(fake: tf.Tensor, real: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
            assert self.vgg is not None
            region = mask if self.is_compact else None
            return matching.perceptual(self.vgg(fake), self.vgg(real), region)

        if self.vgg is None:
            return tf.zeros_like(encoded)
        size = self.settings.perceptual_size
        return only_for(encoded, loss, *(resized(picture, size) for picture in pictures))

    def preview(self, batch: Batch) -> list[tf.Tensor]:
        """The real object, then three painted into its mask."""
        painted = [self._sampled(batch, tf.roll(batch["latent"], turn, 0)) for turn in range(3)]
        return [composite(batch["photo"], x, batch["mask"]) for x in [batch["photo"], *painted]]


def _scene(batch: Batch) -> Batch:
    return {part: batch[part] for part in SCENE}
