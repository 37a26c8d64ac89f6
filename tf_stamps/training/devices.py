"""Where training runs, and in which precision."""

import hashlib
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

import keras
import numpy as np
import tensorflow as tf

from tf_stamps.errors import StampError

_WORTHWHILE_SPEEDUP = 1.3
_TIMED_SECONDS = 0.2  # long enough for one call to escape whatever else the machine is doing


class Cluster:
    """The replicas of this machine or, with `TF_CONFIG` set, of several."""

    def __init__(self, strategy: tf.distribute.Strategy | None = None) -> None:
        self.strategy = strategy or _default_strategy()
        self.is_chief: bool = self.strategy.extended.should_checkpoint
        self._local_replicas = len(self.strategy.extended.worker_devices)
        self._is_alone = self._local_replicas == self.strategy.num_replicas_in_sync
        self._add_up = tf.function(self._sum_over_replicas, reduce_retracing=True)

    def total(self, values: np.ndarray) -> np.ndarray:
        """The sum over all machines. Every machine must call this at the same point."""
        if self._is_alone:
            return values
        flat = self._add_up(tf.constant(np.ravel(values), tf.float64)).numpy()
        return (flat / self._local_replicas).reshape(values.shape).astype(values.dtype)

    def from_chief(self, values: np.ndarray) -> np.ndarray:
        return self.total(values if self.is_chief else np.zeros_like(values))

    def check_same(self, settings: str) -> None:
        digest = np.frombuffer(hashlib.sha256(settings.encode()).digest(), np.uint8)
        if self.total(np.array([float((self.from_chief(digest) != digest).any())])):
            raise StampError("The machines differ in config, data or budget. Give all the same.")

    def _sum_over_replicas(self, values: tf.Tensor) -> tf.Tensor:
        return self.strategy.reduce("sum", self.strategy.run(tf.identity, (values,)), axis=None)


def _default_strategy() -> tf.distribute.Strategy:
    gpus = tf.config.list_physical_devices("GPU")
    for gpu in gpus:
        tf.config.experimental.set_memory_growth(gpu, True)
    if not os.environ.get("TF_CONFIG"):
        return tf.distribute.MirroredStrategy(None if gpus else ["CPU:0"])
    try:
        settings = json.loads(os.environ["TF_CONFIG"])
        settings["cluster"][settings["task"]["type"]][int(settings["task"]["index"])]
        return tf.distribute.MultiWorkerMirroredStrategy()
    except (ValueError, LookupError, TypeError) as error:
        raise StampError(
            f"TF_CONFIG needs a cluster and this machine's task in it ({error!r})."
        ) from error


def fastest_precision() -> str:
    """bfloat16 is twice as fast on some devices and thirty times slower on others."""
    if gpus := tf.config.list_physical_devices("GPU"):
        details = [tf.config.experimental.get_device_details(gpu) for gpu in gpus]
        is_faster = all(detail.get("compute_capability", (0, 0)) >= (8, 0) for detail in details)
    else:
        is_faster = _conv_seconds(tf.bfloat16) * _WORTHWHILE_SPEEDUP < _conv_seconds(tf.float32)
    return "bfloat16" if is_faster else "float32"


def _conv_seconds(dtype: tf.DType) -> float:
    x, kernel = tf.ones((4, 32, 32, 64), dtype), tf.ones((3, 3, 64, 64), dtype)
    times: list[float] = []
    while sum(times[1:]) < _TIMED_SECONDS:  # the first call also sets the operation up
        start = time.perf_counter()
        try:
            tf.nn.conv2d(x, kernel, 1, "SAME")
        except tf.errors.OpError:
            return float("inf")
        times.append(time.perf_counter() - start)
    return min(times)


@contextmanager
def computing_in(precision: str) -> Iterator[None]:
    """Layers that are made in this block compute in `precision` and keep float32 weights."""
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy("mixed_bfloat16" if precision == "bfloat16" else "float32")
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)
