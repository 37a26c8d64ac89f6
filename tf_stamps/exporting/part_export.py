"""From run folders to the SavedModel of a PartGAN, or of a stamp class's parts."""

from pathlib import Path

import keras
import tensorflow as tf

from tf_stamps import part_contract
from tf_stamps.config import Config
from tf_stamps.config.partgan import SHAPE_CHANNELS
from tf_stamps.data.hiding import from_bytes, to_bytes
from tf_stamps.exporting import writing
from tf_stamps.exporting.graphs import bleed
from tf_stamps.exporting.writing import Endpoint, batch_of
from tf_stamps.networks.layers import resized
from tf_stamps.networks.partgan import ENCODER_DEPTH, frozen_view, part_logits
from tf_stamps.networks.pretrained import empty_resnet
from tf_stamps.part_contract import (
    DrawInputs,
    Encoded,
    EncodeInputs,
    Feature,
    ObjectInputs,
    Painted,
    PartGanDescription,
    PartLogits,
    PartsDescription,
    PartsInputs,
    Pixels,
)
from tf_stamps.runs import Run


def export_partgan(runs: Path, class_name: str, models: Path) -> Path:
    last = Run(runs, class_name, "parts")
    config = last.trained_record().config
    last.check_compatible(config)
    networks = load_partgan(last)
    description = PartGanDescription(
        config.partgan,
        config.parts.count,
        class_name=class_name,
        training=writing.training_facts([last.at(stage) for stage in config.partgan_stages]),
    )
    return writing.write_version(models, description, computations(networks, config), networks)


def export_stamp_parts(runs: Path, class_name: str, models: Path) -> Path:
    run = Run(runs, class_name, "stamp_parts")
    config, generator = run.trained_record().config, writing.best_generator(run)
    framing = part_contract.stamp_parts_framing(config.stamp_parts)

    def find(inputs: PartsInputs) -> PartLogits:
        mask = tf.cast(inputs.mask, tf.float32) / 255
        logits = part_logits(generator, mask, mask, config.augmentation.flip)
        return PartLogits(_with_tips_claimed(logits, mask))

    specs = PartsInputs(batch_of(tf.uint8, framing.size, framing.size, 1))
    description = PartsDescription(
        framing,
        config.stamp_parts.count,
        class_name=class_name,
        training=writing.training_facts([run]),
    )
    endpoints = {part_contract.PARTS: (specs, find)}
    return writing.write_version(models, description, endpoints, {run.stage: generator})


def load_partgan(last: Run) -> dict[str, keras.Model]:
    config = last.trained_record().config
    networks = {str(s): writing.best_generator(last.at(s)) for s in config.partgan_stages}
    if config.partgan.is_guided:
        resnet = empty_resnet(config.partgan.feature_weights, ENCODER_DEPTH)
        resnet.read_variables()
        networks[resnet.name] = writing.filled(resnet, last.at("encoders"), f"{resnet.name}/")
    return networks


def computations(networks: dict[str, keras.Model], config: Config) -> dict[str, Endpoint]:
    partgan, scene = config.partgan, networks["scene"]
    shape = networks["shape"] if partgan.is_guided else scene.shape

    def paint(inputs: ObjectInputs) -> Painted:
        pixels, mask = scene.texture(*inputs)
        logits = networks["parts"](inputs.feature)
        return Painted(to_bytes(bleed(pixels, mask)), to_bytes(2 * mask - 1), logits)

    def encode(inputs: EncodeInputs) -> Encoded:
        photo = from_bytes(inputs.photo)
        feature, logits = networks["encoders"](photo, frozen_view(networks.get("resnet18"), photo))
        encoded = Encoded(feature, *map(tf.nn.softmax, logits))
        if partgan.is_guided:  # its own palette is truer to a photo than the nearest code's
            return encoded._replace(texture=scene.texture.code_of(photo, feature))
        return encoded

    latent = batch_of(tf.float32, partgan.latent_width)
    codes = [batch_of(tf.float32, count) for count in partgan.code_counts]
    feature = batch_of(tf.float32, partgan.feature_size, partgan.feature_size, SHAPE_CHANNELS)
    return {
        part_contract.BACKGROUND: (
            DrawInputs(latent, codes[0]),
            lambda inputs: Pixels(to_bytes(scene.background(*inputs))),
        ),
        part_contract.SHAPE: (DrawInputs(latent, codes[1]), lambda inputs: Feature(shape(*inputs))),
        part_contract.OBJECT: (ObjectInputs(feature, codes[2], batch_of(tf.int64)), paint),
        part_contract.ENCODE: (
            EncodeInputs(batch_of(tf.uint8, partgan.size, partgan.size, 3)),
            encode,
        ),
    }


def _with_tips_claimed(logits: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """Concentration makes every part shun a far hoof, which then goes to the parts near it."""
    claims = tf.sigmoid(logits) * resized(mask, logits.shape[1])
    nearby = claims
    for _ in range(3):
        nearby = tf.nn.avg_pool2d(nearby, logits.shape[1] // 8 | 1, 1, "SAME")
    return tf.math.log(claims + nearby + 1e-12)
