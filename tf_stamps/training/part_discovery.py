"""PartGAN's part stage, on its own objects or on a stamp class's."""

from typing import Any

import numpy as np
import tensorflow as tf

from tf_stamps.config import Config, Stage
from tf_stamps.config.partgan import SHAPE_CHANNELS, PartsConfig
from tf_stamps.data import shape_features
from tf_stamps.data.leaning import leans_right, mirrored
from tf_stamps.data.streams import Batch
from tf_stamps.losses import matching
from tf_stamps.losses import parts as part_losses
from tf_stamps.losses.objectives import weighted_sum
from tf_stamps.networks.building import square
from tf_stamps.networks.layers import resized
from tf_stamps.networks.partgan import generate, part_logits
from tf_stamps.networks.unet import PartAutoencoder
from tf_stamps.sheets import PART_COLOURS
from tf_stamps.training.gan import Gan, Losses, means

_MEANING_GAIN = 4.0  # so that a guide's regions, which colours do not fool, weigh the most


class PartDiscovery(Gan):
    settings: PartsConfig

    def __init__(self, config: Config, stage: Stage, **options: Any) -> None:
        super().__init__(config, stage)
        self.is_guided = stage == "parts" and config.partgan.is_guided
        self.is_one_sided = stage == "stamp_parts" and config.augmentation.flip
        channels, size = 3 + (SHAPE_CHANNELS - 1) * self.is_guided, self.settings.size
        self.autoencoder = PartAutoencoder(self.settings.widths, channels, "autoencoder")
        self.autoencoder(square(size, channels), square(size, self.settings.count))
        self.prepare([self.autoencoder], None, **options)

    def losses_of(self, batch: Batch) -> Losses:
        objects = [resized(x, self.settings.size) for x in self._objects(batch)]
        flip = leans_right(objects[2]) & self.is_one_sided
        feature, pixels, mask = (mirrored(x, flip) for x in objects)
        if self.is_guided:
            feature, pixels, mask = (_any_way_up(x, batch["dice"]) for x in (feature, pixels, mask))
        parts = mask * tf.sigmoid(self.generator(feature, training=True))
        looks = pixels * mask
        if self.is_guided:
            looks = tf.concat([looks, _MEANING_GAIN * feature[..., 1:]], axis=-1)
        redrawn = self.autoencoder(looks, parts, training=True)
        terms = means(
            merge=part_losses.merge(parts, mask),
            concentration=part_losses.concentration(parts, mask),
            partition=part_losses.partition(parts, mask),
            balance=part_losses.balance(parts, mask),
            reconstruction=matching.reconstruction(redrawn, looks, mask),
        )
        logs = {f"loss/{name}": term for name, term in terms.items()}
        return Losses(weighted_sum(terms, self.settings.weights), None, logs)

    def _objects(self, batch: Batch) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """What the part generator sees, the pixels, and the mask."""
        if not self.sources:
            return batch["mask"], batch["photo"], batch["mask"]
        drawn = generate(self.sources, batch)
        if not self.is_guided:
            return drawn.feature, drawn.pixels, drawn.mask
        is_real = batch["real"][:, None, None, None] > 0
        feature = tf.where(is_real, batch["guide"], drawn.feature)
        pixels = tf.where(is_real, batch["photo"], drawn.pixels)
        return feature, pixels, shape_features.coverage(feature)

    def preview(self, batch: Batch) -> list[tf.Tensor]:
        """An object, and its parts as they are learnt: blends and gaps show."""
        feature, pixels, mask = self._objects(batch)
        logits = part_logits(self.average, feature, mask, self.is_one_sided)
        mask, logits = (resized(x, pixels.shape[1]) for x in (mask, logits))
        colours = np.array(PART_COLOURS[: self.settings.count], np.float32) / 127.5
        return [pixels * mask, (mask * tf.sigmoid(logits)) @ colours - 1]


def _any_way_up(images: tf.Tensor, dice: tf.Tensor) -> tf.Tensor:
    """A guide's regions mean the same when it is turned, and positions do not."""
    images = mirrored(images, dice[:, 0] > 0)
    images = tf.where(dice[:, 1, None, None, None] > 0, images[:, ::-1], images)
    return tf.where(dice[:, 2, None, None, None] > 0, tf.transpose(images, (0, 2, 1, 3)), images)
