"""The `tf.data` pipelines: augmentation, masking and zeroing-out.

An example is a pure function of the config's seed and its number in the run. So a resumed run
needs only the step, and any count of replicas or machines sees the same global batches.
"""

import functools
import math

import numpy as np
import tensorflow as tf

from tf_stamps.config import Augmentation, Config, Stage
from tf_stamps.data import hiding
from tf_stamps.data.leaning import is_one_sided, leans_right
from tf_stamps.data.prepared import Examples

Batch = dict[str, tf.Tensor]


def batches(
    examples: Examples,
    config: Config,
    stage: Stage,
    first_step: int = 0,
    share: tf.distribute.InputContext | None = None,
) -> tf.data.Dataset:
    """Endless batches for the replicas of one machine, which `share` describes."""
    share = share or tf.distribute.InputContext()
    batch_size = config.stage(stage).batch_size
    local_size = batch_size // share.num_input_pipelines
    offset = share.input_pipeline_id * local_size

    def example(local_number: tf.Tensor) -> Batch:
        number = local_number // local_size * batch_size + offset + local_number % local_size
        return _example(examples, config, stage, number)

    hide = _hide_box if stage == "mask" else _hide_object
    options = tf.data.Options()
    options.autotune.enabled = False  # its tuning thread costs more than this pipeline
    return (
        tf.data.Dataset.counter(first_step * local_size)
        .map(example, num_parallel_calls=share.num_replicas_in_sync // share.num_input_pipelines)
        .batch(share.get_per_replica_batch_size(batch_size), drop_remainder=True)
        .map(functools.partial(hide, config=config))
        .prefetch(2 * share.num_replicas_in_sync)
        .with_options(options)
    )


def _example(examples: Examples, config: Config, stage: Stage, number: tf.Tensor) -> Batch:
    settings = config.stage(stage)
    photo_number = number // config.examples_per_photo(stage)
    seed = tf.constant(config.seed, tf.int64)
    uniform = tf.random.stateless_uniform([12], [seed, photo_number], -1, 1)

    if stage == "mask" and config.framing.kind == "object":
        record = _read(examples, config.seed, photo_number, ["context", "box", "shape"])
        example = _warped_shape(record, uniform[2:], config.augmentation)
        coverage = tf.cast(record["shape"] > 0, tf.float32)
    else:
        record = _read(examples, config.seed, photo_number, ["photo", "mask"])
        example = _cropped_photo(record, uniform[2:], config)
        coverage = example["mask"]
    if config.augmentation.flip:
        flip = leans_right(coverage[None])[0] if is_one_sided(config) else uniform[0] > 0
        example = tf.cond(flip, lambda: _flipped(example), lambda: example)
    gain = 1 + config.augmentation.brightness * uniform[1]
    example["photo"] = tf.clip_by_value((example["photo"] + 1) * gain - 1, -1, 1)

    if stage == "texture" and config.has_detail:
        patches = _read(examples, config.seed, photo_number, ["patches"])["patches"]
        example |= _softened_patch(patches, uniform[8:], [seed + 1, ~number])
    if stage == "texture":
        encoded = (number % 2 == 0) & (config.texture.latents != "sampled")
        example["encoded"] = tf.cast(encoded, tf.float32)
    return example | {
        "latent": tf.random.stateless_normal([settings.latent_width], [~seed, number]),
        "seed": seed * 2**32 + number,
    }


def _read(examples: Examples, seed: int, number: tf.Tensor, fields: list[str]) -> Batch:
    @functools.lru_cache(maxsize=2)
    def order(epoch: int) -> np.ndarray:
        return np.random.default_rng([seed, epoch]).permutation(len(examples))

    def read(number: np.int64) -> list[np.ndarray]:
        epoch, place = divmod(int(number), len(examples))
        return [examples.read(order(epoch)[place], field) for field in fields]

    types = [examples.record_type[field] for field in fields]
    values = tf.numpy_function(read, [number], [kind.base for kind in types], stateful=False)
    return {
        field: tf.ensure_shape(value, kind.shape)
        for field, value, kind in zip(fields, values, types, strict=True)
    }


def _cropped_photo(record: Batch, uniform: tf.Tensor, config: Config) -> Batch:
    size, augmentation = config.framing.size, config.augmentation
    scale = tf.exp(augmentation.zoom * uniform[3:5])
    centre = size / 2 + augmentation.spare + tf.round(augmentation.shift * uniform[:2])
    layers = tf.cast(tf.concat([record["photo"], record["mask"]], -1), tf.float32)
    cropped = tf.raw_ops.ScaleAndTranslate(
        images=layers[None],
        size=[size, size],
        scale=scale,
        translation=size / 2 - centre * scale,
        kernel_type="keyscubic",
        antialias=False,
    )[0]
    # Rounding clears the filter's faint ringing, which would otherwise count as object.
    mask = tf.clip_by_value(tf.round(cropped[..., 3:]), 0, 255) / 255
    return {"photo": hiding.from_bytes(cropped[..., :3]), "mask": mask}


def _softened_patch(patches: tf.Tensor, uniform: tf.Tensor, seed: list[tf.Tensor]) -> Batch:
    """A sharp patch, and a half-size one that is as soft and grainy as the generator's painting."""
    patch = patches[tf.cast((uniform[0] + 1) * 64, tf.int32) % patches.shape[0]]
    patch = tf.where(uniform[1] > 0, patch[:, ::-1], patch)
    patch = tf.where(uniform[2] > 0, tf.transpose(patch, (1, 0, 2)), patch)
    sharp = hiding.from_bytes(patch[..., :3])
    half = tf.image.resize(sharp, [side // 2 for side in sharp.shape[:2]], antialias=True)
    blurred = tf.nn.avg_pool2d(half[None], 3, 1, "SAME")[0]
    grain = tf.random.stateless_normal((*half.shape[:2], 1), seed, stddev=0.025)
    return {
        "patch": sharp,
        "soft_patch": half + (0.3 + 0.25 * uniform[3]) * (blurred - half) + grain,
        "patch_mask": tf.cast(patch[..., 3:], tf.float32) / 255,
    }


def _warped_shape(record: Batch, uniform: tf.Tensor, augmentation: Augmentation) -> Batch:
    """Vary proportions inside the box, and the box's own, so that shapes are not memorised."""
    shape = tf.cast(record["shape"][..., 0], tf.float32)
    rows = _smooth_resampling(shape.shape[0], augmentation.warp * uniform[0:2])
    columns = _smooth_resampling(shape.shape[1], augmentation.warp * uniform[2:4])
    # The box only grows, so that it still hides the whole object.
    growth = (record["box"][2:] - record["box"][:2]) * augmentation.warp * (uniform[4:6] + 1)
    return {
        "photo": hiding.from_bytes(record["context"]),
        "box": record["box"] + tf.concat([-growth, growth], 0) / 2,
        "shape": tf.matmul(rows @ shape, columns, transpose_b=True)[..., None],
    }


def _smooth_resampling(size: int, amplitudes: tf.Tensor) -> tf.Tensor:
    """A matrix that moves the inner pixels of an axis and leaves both ends in place."""
    pixels = tf.range(size, dtype=tf.float32)
    angle = pixels * math.pi / (size - 1)
    waves = amplitudes[0] * tf.sin(angle) + amplitudes[1] * tf.sin(2 * angle) / 2
    sources = pixels + size * waves * tf.sin(angle)
    return tf.nn.relu(1 - tf.abs(sources[:, None] - pixels))


def _flipped(example: Batch) -> Batch:
    flipped = {name: tf.reverse(image, [1]) for name, image in example.items() if name != "box"}
    if "box" in example:
        left, top, right, bottom = tf.unstack(example["box"])
        flipped["box"] = tf.stack([1 - right, top, 1 - left, bottom])
    return flipped


def _hide_box(batch: Batch, config: Config) -> Batch:
    batch = dict(batch)
    if config.framing.kind == "photo":
        mask = batch.pop("mask")
        batch |= {"box": _extent(mask[..., 0] > 0), "shape": 2 * mask - 1}
    batch["background"] = hiding.hide_box(batch.pop("photo"), batch["box"], config.framing)
    return batch


def _hide_object(batch: Batch, config: Config) -> Batch:
    return batch | hiding.hide_object(batch["photo"], batch["mask"], config.framing)


def _extent(inside: tf.Tensor) -> tf.Tensor:
    def margin(occupied: tf.Tensor) -> tf.Tensor:
        return tf.cast(tf.argmax(occupied, axis=1), tf.float32) / occupied.shape[1]

    columns, rows = tf.reduce_any(inside, axis=1), tf.reduce_any(inside, axis=2)
    edges = margin(columns), margin(rows), 1 - margin(columns[:, ::-1]), 1 - margin(rows[:, ::-1])
    return tf.stack(edges, axis=1)
