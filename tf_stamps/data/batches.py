"""The stamp stages' `tf.data` pipelines: augmentation, masking and zeroing-out."""

import functools
import math

import tensorflow as tf

from tf_stamps.config import Config, Stage
from tf_stamps.config.stamps import Augmentation
from tf_stamps.data import hiding, streams
from tf_stamps.data.leaning import is_one_sided, leans_right
from tf_stamps.data.prepared import Examples
from tf_stamps.data.streams import Batch
from tf_stamps.data.turning import turned


def batches(
    examples: Examples,
    config: Config,
    stage: Stage,
    first_step: int = 0,
    share: tf.distribute.InputContext | None = None,
) -> tf.data.Dataset:
    example = functools.partial(_example, examples, config, stage)
    hide = functools.partial(_hide_box if stage == "mask" else _hide_object, config=config)
    return streams.endless(example, config.stage(stage).batch_size, first_step, share, hide)


def _example(examples: Examples, config: Config, stage: Stage, number: tf.Tensor) -> Batch:
    photo_number = number // config.examples_per_photo(stage)
    uniform = streams.uniforms(config.seed, photo_number, 13)
    read = functools.partial(streams.read, examples, config.seed, photo_number)
    has_patches = stage == "texture" and config.has_detail

    if stage == "mask" and config.framing.kind == "object":
        record = read(["context", "box", "shape"])
        example = _warped_shape(record, uniform[2:], config.augmentation)
        coverage = tf.cast(record["shape"] > 0, tf.float32)
    else:
        record = read(["photo", "mask"] + ["patches"] * has_patches)
        frame = _turned_photo if config.framing.kind == "object" else _cropped_photo
        example = frame(record, uniform[2:], config)
        coverage = example["mask"]
    if config.augmentation.flip:
        flip = leans_right(coverage[None])[0] if is_one_sided(config) else uniform[0] > 0
        example = tf.cond(flip, lambda: _flipped(example), lambda: example)
    change = config.augmentation.brightness * uniform[1]
    example["photo"] = streams.brightened(example["photo"], change)

    if has_patches:
        grain_seed = [tf.cast(config.seed + 1, tf.int64), ~number]
        example |= _softened_patch(record["patches"], uniform[9:], grain_seed)
    if stage == "texture":
        encoded = (number % 2 == 0) & (config.texture.latents != "sampled")
        example["encoded"] = tf.cast(encoded, tf.float32)
    return example | streams.chance(config.seed, number, config.stage(stage).latent_width)


def _cropped_photo(record: Batch, uniform: tf.Tensor, config: Config) -> Batch:
    size, layers = config.framing.size, tf.concat([record["photo"], record["mask"]], -1)
    cropped = streams.cropped(layers, size, size, config.augmentation, uniform)
    # Rounding clears the filter's faint ringing, which would otherwise count as object.
    mask = tf.clip_by_value(tf.round(cropped[..., 3:]), 0, 255) / 255
    return {"photo": hiding.from_bytes(cropped[..., :3]), "mask": mask}


def _turned_photo(record: Batch, uniform: tf.Tensor, config: Config) -> Batch:
    size, inputs = config.framing.size, [record["photo"], record["mask"], uniform]
    turn = functools.partial(turned, config=config)
    photo, mask = tf.numpy_function(turn, inputs, [tf.uint8] * 2, stateful=False)
    return {
        "photo": hiding.from_bytes(tf.ensure_shape(photo, (size, size, 3))),
        "mask": tf.cast(tf.ensure_shape(mask, (size, size, 1)), tf.float32) / 255,
    }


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
