"""Section 3 of the supplement: how well a U-Net finds landmarks from part masks alone."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from PIL import Image
from tqdm import tqdm

from tf_stamps import photos
from tf_stamps.data import boxes
from tf_stamps.errors import StampError
from tf_stamps.geometry import Box, Frame, photo_frame
from tf_stamps.networks.unet import Unet
from tf_stamps.parts.partgan import PartGan
from tf_stamps.training.devices import computing_in, fastest_precision
from tf_stamps.training.optimizers import FusedAdam

SIZE = 64
WIDTHS = (32, 64, 128, 256, 512)  # down to 4 px
_BATCH, _RATE, _CROP = 16, 2e-3, 4


@dataclass(frozen=True)
class Marked:
    """Photos' part masks with their landmarks, in the model's frame."""

    parts: np.ndarray  # uint8 [photos, SIZE, SIZE, parts]
    landmarks: np.ndarray  # [photos, kinds, 2], in pixels from the middle of the frame
    visible: np.ndarray  # [photos, kinds]
    box_sizes: np.ndarray  # [photos, 1, 2], in pixels of the frame

    def foreground(self) -> "Marked":
        whole = self.parts.sum(axis=-1, keepdims=True).clip(0, 255).astype(np.uint8)
        return Marked(whole, self.landmarks, self.visible, self.box_sizes)

    def shares(self) -> list[float]:
        areas = self.parts.sum(axis=(0, 1, 2))
        return (areas / max(areas.sum(), 1)).tolist()

    def error(self, predicted: np.ndarray) -> float:
        """The mean distance, in percent, with x over the box's width and y over its height."""
        distances = np.linalg.norm((predicted - self.landmarks) / self.box_sizes, axis=-1)
        return 100 * float(np.average(distances, weights=self.visible))


def mark(model: PartGan, folder: Path, drop_parts: list[int]) -> tuple[Marked, Marked]:
    """The training and the test split of a folder in CUB's layout."""
    landmarks, splits = boxes.read_cub_landmarks(folder), ([], [])  # type: ignore[var-annotated]
    framing, count = model.description.framing, model.description.part_count
    for annotation in tqdm(boxes.read_cub(folder), "Segmenting", leave=False, disable=None):
        assert isinstance(annotation.outline, boxes.CubBox)
        places = landmarks.get(annotation.outline.image_id)
        if places is None or annotation.photo is None:
            continue
        photo = photos.open_photo(annotation.photo)
        box = annotation.outline.box.clipped(photo.size)
        labels = np.asarray(model.segment(photo, box, drop_parts=drop_parts).parts)
        frame = photo_frame(framing, box, photo.size)
        scale, middle = SIZE / frame.width, np.add(frame[:2], frame.width / 2)
        parts = np.dstack([_framed(labels == n + 1, frame) for n in range(count)])
        row = parts, (places[:, :2] - middle) * scale, places[:, 2], np.multiply([box.size], scale)
        splits[annotation.held_out].append(row)
    if not all(splits):
        raise StampError(f"{folder} needs landmarks on both sides of train_test_split.txt.")
    training, test = (Marked(*map(np.stack, zip(*rows, strict=True))) for rows in splits)
    return training, test


def _framed(inside: np.ndarray, frame: Frame) -> np.ndarray:
    mask = Image.fromarray(inside).convert("L")
    return frame.cut_mask(mask, Box(0, 0, *mask.size), SIZE)


def mean_position_error(training: Marked, test: Marked) -> float:
    """Of guessing, for each landmark, its mean place within the box."""
    weights = training.visible[..., None]
    places = (training.landmarks / training.box_sizes * weights).sum(0) / (weights.sum(0) + 1e-9)
    return test.error(places * test.box_sizes)


def predictor_error(training: Marked, test: Marked, steps: int, seed: int = 0) -> float:
    keras.utils.set_random_seed(seed)
    with computing_in(fastest_precision()):
        unet = Unet(WIDTHS, training.landmarks.shape[1], "predictor", skips_input=False)
    unet(keras.Input(training.parts.shape[1:]))
    step, random = _train_step(unet, steps), np.random.default_rng(seed)
    padded = np.pad(training.parts, [(0, 0), (_CROP, _CROP), (_CROP, _CROP), (0, 0)])
    for _ in tqdm(range(steps), "Training the predictor", leave=False, disable=None):
        rows = random.integers(len(padded), size=_BATCH)
        corners = random.integers(2 * _CROP + 1, size=(_BATCH, 2))
        crops = [
            padded[n, y : y + SIZE, x : x + SIZE] for n, (x, y) in zip(rows, corners, strict=True)
        ]
        targets = training.landmarks[rows] + _CROP - corners[:, None]
        others = targets, training.visible[rows], training.box_sizes[rows]
        step(np.stack(crops), *(values.astype(np.float32) for values in others))
    predict = tf.function(lambda parts: _located(unet, parts, False))
    batches = tf.data.Dataset.from_tensor_slices(test.parts).batch(_BATCH)
    return test.error(np.concatenate([predict(parts) for parts in batches]))


def _train_step(unet: Unet, steps: int) -> Callable[..., None]:
    optimizer = FusedAdam(keras.optimizers.schedules.CosineDecay(_RATE, steps))
    optimizer.build(unet.trainable_variables)

    @tf.function
    def step(parts: tf.Tensor, targets: tf.Tensor, visible: tf.Tensor, sizes: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            gaps = (_located(unet, parts, True) - targets) / sizes
            loss = tf.reduce_mean(visible * tf.sqrt(tf.reduce_sum(gaps**2, axis=-1) + 1e-6))
        optimizer.apply(tape.gradient(loss, unet.trainable_variables))

    return step


def _located(unet: Unet, parts: tf.Tensor, training: bool) -> tf.Tensor:
    """Each heat map's centre of mass."""
    heat = unet(tf.cast(parts, tf.float32) / 255, training=training)
    weights = tf.nn.softmax(
        tf.transpose(tf.reshape(heat, (-1, SIZE**2, heat.shape[-1])), (0, 2, 1))
    )
    places = np.indices((SIZE, SIZE), np.float32)[::-1].reshape(2, -1).T + 0.5 - SIZE / 2
    return weights @ places
