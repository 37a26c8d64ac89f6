"""PartGAN's encoders, through which real photos supply a background, a shape and a texture."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf

from tf_stamps.config import Config
from tf_stamps.config.partgan import EncodersConfig
from tf_stamps.data import shape_features
from tf_stamps.data.leaning import mirrored
from tf_stamps.data.streams import Batch
from tf_stamps.losses import matching
from tf_stamps.losses.latent import code_information
from tf_stamps.networks.layers import resized
from tf_stamps.networks.partgan import ENCODER_DEPTH, frozen_view, generate
from tf_stamps.networks.pretrained import frozen_resnet
from tf_stamps.part_contract import SKETCH_INK, SKETCH_PAPER
from tf_stamps.training.gan import Gan, Losses, means, role_mean

_REGION_WEIGHT, _CODE_WEIGHT = 6.0, 0.02
_MOST_TURN, _MOST_ZOOM, _MOST_TINT = 0.4, 0.15, 0.3
_SKETCH_SHARE = 0.1


class EncoderFit(Gan):
    """Learns from generated pictures, whose codes are known, and from guides if there are any."""

    settings: EncodersConfig

    def __init__(self, config: Config, weight_files: Mapping[str, Path], **options: Any) -> None:
        super().__init__(config, "encoders")
        self.partgan, self.may_flip = config.partgan, config.augmentation.flip
        if self.partgan.is_guided:
            resnet = frozen_resnet(self.partgan.feature_weights, weight_files, ENCODER_DEPTH)
            self.sources[resnet.name] = resnet
        self.prepare([], None, **options)

    def losses_of(self, batch: Batch) -> Losses:
        photo, feature, codes = self._pairs(batch)
        frozen = frozen_view(self.sources.get("resnet18"), photo)
        found, logits = self.generator(photo, frozen, training=True)
        terms = means(
            outline=matching.reconstruction(found[..., :1], feature[..., :1]),
            regions=matching.reconstruction(found[..., 1:], feature[..., 1:]),
        )
        information = tf.add_n(list(map(code_information, logits, tf.unstack(codes, axis=1))))
        has_colours = tf.cast(~_is_sketch(batch), tf.float32)
        terms["codes"] = role_mean(information, has_colours, 1 - _SKETCH_SHARE)
        total = terms["outline"] + _REGION_WEIGHT * terms["regions"] + _CODE_WEIGHT * terms["codes"]
        return Losses(total, None, {f"loss/{name}": term for name, term in terms.items()})

    def _pairs(self, batch: Batch) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Varied pictures, each with its shape feature and codes."""
        drawn, dice = generate(self.sources, batch), batch["dice"]
        photo, feature, mask, codes = drawn.picture(), drawn.feature, drawn.mask, batch["codes"]
        if self.partgan.is_guided:
            is_real = batch["real"][:, None] > 0
            codes = tf.where(is_real, batch["real_codes"], codes)
            photo = tf.where(is_real[..., None, None], batch["photo"], photo)
            feature = tf.where(is_real[..., None, None], batch["guide"], feature)
            mask = shape_features.coverage(feature, 2)
            photo = (photo + 1) * tf.exp(_MOST_TINT * dice[:, None, None, 4:7] ** 3) - 1
        sketch = (SKETCH_PAPER + mask * (SKETCH_INK - SKETCH_PAPER)) / 127.5 - 1
        photo = tf.where(_is_sketch(batch)[:, None, None, None], sketch, tf.minimum(photo, 1))
        if self.partgan.is_guided:  # the paper's feature does not turn with its picture
            flip = (dice[:, 1] > 0) & self.may_flip
            photo, feature = (
                _turned(mirrored(x, flip), _MOST_TURN * dice[:, 2], _MOST_ZOOM * dice[:, 3])
                for x in (photo, feature)
            )
        return photo, feature, codes

    def preview(self, batch: Batch) -> list[tf.Tensor]:
        """A photo, the feature that is found in it, and the picture drawn from all that is."""
        photo = batch["photo"]
        feature, logits = self.average(photo, frozen_view(self.sources.get("resnet18"), photo))
        codes = tf.stack([tf.argmax(level, 1, tf.int32) for level in logits], axis=1)
        drawn = self.sources["scene"](batch["latent"], codes, batch["seed"], feature)
        return [photo, resized(shape_features.shown(feature), photo.shape[1]), drawn.picture()]


def _is_sketch(batch: Batch) -> tf.Tensor:
    return batch["dice"][:, 0] > 1 - 2 * _SKETCH_SHARE


def _turned(images: tf.Tensor, angle: tf.Tensor, log_zoom: tf.Tensor) -> tf.Tensor:
    cos, sin = (turn(angle) * tf.exp(log_zoom) for turn in (tf.cos, tf.sin))
    middle, zero = (images.shape[1] - 1) / 2, tf.zeros_like(angle)
    rows = cos, -sin, middle * (1 - cos + sin), sin, cos, middle * (1 - sin - cos), zero, zero
    return tf.raw_ops.ImageProjectiveTransformV3(
        images=images,
        transforms=tf.stack(rows, axis=1),
        output_shape=images.shape[1:3],
        fill_value=0.0,
        interpolation="BILINEAR",
        fill_mode="NEAREST",
    )
