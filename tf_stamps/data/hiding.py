"""Zeroing-out, shared by training and the export. Photos are in -1..1, so zero is mid-grey."""

import tensorflow as tf

from tf_stamps.config.stamps import Framing


def from_bytes(photo: tf.Tensor) -> tf.Tensor:
    return tf.cast(photo, tf.float32) / 127.5 - 1


def to_bytes(photo: tf.Tensor) -> tf.Tensor:
    return tf.saturate_cast(tf.round((photo + 1) * 127.5), tf.uint8)


def box_image(box: tf.Tensor, size: int, margin: float = 0) -> tf.Tensor:
    """For a batch of boxes in 0..1: 1 on each pixel that the box, plus a margin, touches."""
    starts = tf.range(size, dtype=tf.float32)
    left, top, right, bottom = tf.unstack(box[..., None] * size, 4, axis=1)
    columns = (starts + 1 > left - margin) & (starts < right + margin)
    rows = (starts + 1 > top - margin) & (starts < bottom + margin)
    return tf.cast(rows[:, :, None, None] & columns[:, None, :, None], tf.float32)


def hide_box(photo: tf.Tensor, box: tf.Tensor, framing: Framing) -> tf.Tensor:
    """i_b of section 3.1. The margin covers what downscaling smears out of the box."""
    margin = 1 if framing.kind == "object" else 0
    return photo * (1 - box_image(box, framing.context_size, margin))


def hole(mask: tf.Tensor, framing: Framing) -> tf.Tensor:
    """1 on every pixel that the mask touches, and on the margin around them."""
    touched, reach = tf.cast(mask > 0, mask.dtype), 2 * framing.hole_margin + 1
    across = tf.nn.max_pool2d(touched, (1, reach), 1, "SAME")
    return tf.nn.max_pool2d(across, (reach, 1), 1, "SAME")


def hide_object(photo: tf.Tensor, mask: tf.Tensor, framing: Framing) -> dict[str, tf.Tensor]:
    """The scene of section 3.2: all that the texture generator may know of a photo."""
    visible = 1 - hole(mask, framing)
    return {"background": photo * visible, "visible": visible, "mask": mask}
