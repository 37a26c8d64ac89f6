"""The random move and zoom of the pictures that a step judges.

No painted pattern can then suit the frozen network's strides. And only in a close-up does that
network, which was made for larger pictures, tell a crisp spot or vein from a smear.
"""

from dataclasses import dataclass

import tensorflow as tf

_STRETCH = 0.05  # of each axis alone
_REACH = 0.6  # of the way to the picture's edge that a close-up may go; the middle holds the object


@dataclass(frozen=True)
class Viewpoint:
    zoom: tf.Tensor
    shift: tf.Tensor

    @classmethod
    def drawn(cls, seed: tf.Tensor, size: int, jitter: int, close_up: float) -> "Viewpoint":
        dice = tf.random.stateless_uniform([5], seed, -1, 1)
        closeness = close_up ** ((dice[4] + 1) / 2)
        reach = jitter + _REACH * (closeness - 1) * size / 2
        return cls(closeness * tf.exp(_STRETCH * dice[:2]), reach * dice[2:4])

    def show(self, pictures: tf.Tensor, kernel: str = "keyscubic") -> tf.Tensor:
        size = pictures.shape[1]
        return tf.raw_ops.ScaleAndTranslate(
            images=pictures,
            size=[size, size],
            scale=self.zoom,
            translation=size / 2 * (1 - self.zoom) + self.shift,
            kernel_type=kernel,
            antialias=False,
        )
