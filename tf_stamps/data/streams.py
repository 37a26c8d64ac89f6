"""What every stage's `tf.data` pipeline is made of.

An example is a pure function of the config's seed and its number in the run. So a resumed run
needs only the step, and any count of replicas or machines sees the same global batches.
"""

import functools
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from tf_stamps.config.stamps import Augmentation
from tf_stamps.data.prepared import Examples

Batch = dict[str, tf.Tensor]


def endless(
    example: Callable[[tf.Tensor], Batch],
    batch_size: int,
    first_step: int,
    share: tf.distribute.InputContext | None,
    finish: Callable[[Batch], Batch] = dict,
) -> tf.data.Dataset:
    """Batches for the replicas of one machine, which `share` describes."""
    share = share or tf.distribute.InputContext()
    local_size = batch_size // share.num_input_pipelines
    offset = share.input_pipeline_id * local_size

    def numbered(local: tf.Tensor) -> Batch:
        return example(local // local_size * batch_size + offset + local % local_size)

    options = tf.data.Options()
    options.autotune.enabled = False  # its tuning thread costs more than this pipeline
    return (
        tf.data.Dataset.counter(first_step * local_size)
        .map(numbered, num_parallel_calls=share.num_replicas_in_sync // share.num_input_pipelines)
        .batch(share.get_per_replica_batch_size(batch_size), drop_remainder=True)
        .map(lambda batch: finish(batch))
        .prefetch(2 * share.num_replicas_in_sync)
        .with_options(options)
    )


def chance(seed: int, number: tf.Tensor, latent_width: int) -> Batch:
    """An example's latent vector, and the seed of its noise."""
    return {
        "latent": tf.random.stateless_normal([latent_width], [~tf.cast(seed, tf.int64), number]),
        "seed": seed * 2**32 + number,
    }


def uniforms(seed: int, number: tf.Tensor, count: int) -> tf.Tensor:
    """From -1 to 1."""
    return tf.random.stateless_uniform([count], [tf.cast(seed, tf.int64), number], -1, 1)


def cropped(
    image: tf.Tensor, size: int, full_size: int, augmentation: Augmentation, uniform: tf.Tensor
) -> tf.Tensor:
    """A random frame, at `size`, of a stored image of any resolution. Five uniforms place it."""
    zoom = tf.exp(augmentation.zoom * uniform[3:5]) * size / full_size
    centre = full_size / 2 + augmentation.spare + tf.round(augmentation.shift * uniform[:2])
    return tf.raw_ops.ScaleAndTranslate(
        images=tf.cast(image, tf.float32)[None],
        size=[size, size],
        scale=zoom * (full_size + 2 * augmentation.spare) / image.shape[0],
        translation=size / 2 - centre * zoom,
        kernel_type="keyscubic",
        antialias=False,
    )[0]


def brightened(photo: tf.Tensor, amount: tf.Tensor) -> tf.Tensor:
    return tf.clip_by_value((photo + 1) * (1 + amount) - 1, -1, 1)


def read(examples: Examples, seed: int, number: tf.Tensor, fields: list[str]) -> Batch:
    @functools.lru_cache(maxsize=2)
    def order(epoch: int) -> np.ndarray:
        return np.random.default_rng([seed, epoch]).permutation(len(examples))

    def fetch(number: np.int64) -> list[np.ndarray]:
        epoch, place = divmod(int(number), len(examples))
        return [examples.read(order(epoch)[place], field) for field in fields]

    types = [examples.record_type[field] for field in fields]
    values = tf.numpy_function(fetch, [number], [kind.base for kind in types], stateful=False)
    return {
        field: tf.ensure_shape(value, kind.shape)
        for field, value, kind in zip(fields, values, types, strict=True)
    }
