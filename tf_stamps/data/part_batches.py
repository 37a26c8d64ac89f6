"""The `tf.data` pipelines of PartGAN's stages, and of a stamp class's parts."""

import functools

import tensorflow as tf

from tf_stamps.config import Config, Stage
from tf_stamps.data import hiding, shape_features, streams
from tf_stamps.data.prepared import Examples
from tf_stamps.data.streams import Batch


def part_batches(
    examples: Examples,
    config: Config,
    stage: Stage,
    first_step: int = 0,
    share: tf.distribute.InputContext | None = None,
) -> tf.data.Dataset:
    make = _stamp if stage == "stamp_parts" else _example
    example = functools.partial(make, examples, config, stage)
    return streams.endless(example, config.stage(stage).batch_size, first_step, share, _assembled)


def _example(examples: Examples, config: Config, stage: Stage, number: tf.Tensor) -> Batch:
    """A photo with its guide, if it has one, and random codes for a generated picture."""
    partgan, augmentation = config.partgan, config.augmentation
    uniform = streams.uniforms(config.seed, number, 16)
    sizes = {"photo": partgan.size} if stage != "shape" else {}
    if stage == "scene":
        sizes["regions"] = partgan.feature_size
    if partgan.is_guided:
        sizes |= {"field": partgan.feature_size, "meaning": partgan.size // 8}
    record = streams.read(examples, config.seed, number, [*sizes] + ["codes"] * partgan.is_guided)

    example = {}
    for name, size in sizes.items():
        image = streams.cropped(record[name], size, partgan.size, augmentation, uniform[2:])
        example[name] = tf.where(augmentation.flip & (uniform[0] > 0), image[:, ::-1], image)
    if "photo" in example:
        change = augmentation.brightness * uniform[1] / 2
        example["photo"] = streams.brightened(hiding.from_bytes(example["photo"]), change)
    if "regions" in example:
        in_box, on_photo = tf.split(example.pop("regions"), 2, -1)
        example["outside"] = tf.cast((in_box < 32) & (on_photo > 224), tf.float32)

    def any_of(count: int, place: tf.Tensor) -> tf.Tensor:
        return tf.cast((place + 1) / 2 * count, tf.int32) % count

    texture = any_of(partgan.texture_codes, uniform[7])
    # The paper's networks learn with the background code tied to the texture code, as FineGAN's do.
    background = texture % partgan.background_codes
    if partgan.is_guided:
        example["real_codes"] = record["codes"]
        background = any_of(partgan.background_codes, uniform[8])
    period = 4 if stage == "encoders" else 2  # one example in so many is not real
    return (
        example
        | streams.chance(config.seed, number, partgan.latent_width)
        | {
            "codes": tf.stack([background, texture // partgan.textures_per_shape, texture]),
            "real": tf.cast((number % period != 1) & partgan.is_guided, tf.float32),
            "dice": uniform[9:],
        }
    )


def _stamp(examples: Examples, config: Config, stage: Stage, number: tf.Tensor) -> Batch:
    record = streams.read(examples, config.seed, number, ["photo", "mask"])
    mask = tf.cast(record["mask"], tf.float32) / 255
    return {"photo": hiding.from_bytes(record["photo"]), "mask": mask}


def _assembled(batch: Batch) -> Batch:
    batch = dict(batch)
    if "field" in batch:
        batch["guide"] = shape_features.assemble(batch.pop("field"), batch.pop("meaning"))
    return batch
