"""Guides: a shape feature and codes for each real photo, from its box and frozen features alone.

The paper's shape feature and codes emerge over days on a GPU. With guides to imitate, the compact
networks have them in minutes.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from PIL import Image
from scipy.cluster.vq import kmeans2, vq
from tqdm import tqdm

from tf_stamps.config.partgan import PartGanConfig
from tf_stamps.data import foreground, hiding, shape_features
from tf_stamps.data.prepared import Entry, Examples, cached
from tf_stamps.data.records import DISTANCE_SUPERSAMPLING, shape_field
from tf_stamps.data.shape_features import MEANINGS
from tf_stamps.geometry import Box
from tf_stamps.networks import dino
from tf_stamps.networks.pretrained import frozen_resnet, load_pretrained
from tf_stamps.training.devices import fastest_precision

_CELL = 6  # stored pixels to a feature vector
_FITTED = 800  # photos whose features are held in memory, to fit what all photos are measured by
_LEAST_REACH = 0.75  # of the box's sides: an outline that is smaller has lost part of its object
_KINDS = 12  # principal components by which objects are grouped into shapes


def with_guides(
    examples: Examples,
    config: PartGanConfig,
    weights: Mapping[str, Path],
    say: Callable[[str], None] = lambda _: None,
) -> Examples:
    """The examples whose outline fills their box, each with its guide."""
    stored = examples.record_type["photo"].shape[0]
    dtype = np.dtype(
        [
            *examples.record_type.descr,
            ("field", "f2", (stored // 2, stored // 2, 1)),
            ("meaning", "f2", (stored // _CELL, stored // _CELL, MEANINGS)),
            ("codes", "i4", (3,)),  # background, shape, texture
        ]
    )

    def make(_: Counter[str]) -> Iterator[tuple[Entry, np.ndarray]]:
        say("Finding the objects in their boxes, which takes a quarter of a second a photo.")
        return _guided(examples, config, _describer(config, stored // _CELL, weights), dtype)

    codes = config.background_codes, config.shape_codes, config.textures_per_shape
    return cached((examples.path, examples.digest(), codes, config.feature_weights), dtype, make)[0]


@dataclass
class _Finding:
    """What is known of one photo once its object is outlined."""

    record: np.ndarray
    kind: np.ndarray  # the object's mean feature
    inside: np.ndarray  # its cells
    fills_box: bool

    def colours(self) -> tuple[np.ndarray, np.ndarray]:
        """The background's mean colour, and the object's palette."""
        photo, (in_box, on_photo) = self.record["photo"], np.moveaxis(self.record["regions"], -1, 0)
        outside = 1e-6 + (in_box == 0) * (on_photo > 0)
        maps = (self.record[name][None].astype(np.float32) for name in ("field", "meaning"))
        even = 2 * len(self.record["field"])
        palette = shape_features.palette(
            hiding.from_bytes(photo[None, :even, :even]), shape_features.assemble(*maps)
        )
        return np.average(photo, (0, 1), outside), palette[0].numpy()


def _guided(
    examples: Examples,
    config: PartGanConfig,
    describe: Callable[[np.ndarray], np.ndarray],
    dtype: np.dtype,
) -> Iterator[tuple[Entry, np.ndarray]]:
    indices = tqdm(range(len(examples)), "Finding the objects", leave=False, disable=None)
    features = (describe(examples.read(index, "photo")) for index in indices)
    fitted = np.stack([next(features) for _ in range(min(_FITTED, len(examples)))])
    boxes = [examples.read(index, "regions")[..., 0] for index in range(len(fitted))]
    in_box = np.stack([_cells(box, fitted.shape[1]) > 40 for box in boxes])
    locator = foreground.Locator.fit(fitted.reshape(in_box.size, -1), in_box.ravel())

    def find(index: int, cells: np.ndarray) -> _Finding:
        record = np.zeros((), dtype)
        for field in ("photo", "regions"):
            record[field] = examples.read(index, field)
        box = record["regions"][..., 0] > 0
        mask = foreground.outline(locator.score(cells), record["photo"], box)
        coverage = mask.astype(np.uint8) * 255
        fine = _cells(coverage, len(record["field"]) * DISTANCE_SUPERSAMPLING)
        record["field"] = shape_field(fine >= 128)[..., None]
        share = _cells(coverage, len(cells))
        inside = share >= min(128, share.max())
        reach = np.divide(Box.around(mask).size, Box.around(box).size).min()
        return _Finding(record, cells[inside].mean(axis=0), inside, reach >= _LEAST_REACH)

    findings = [find(index, cells) for index, cells in enumerate(fitted)]
    axes = _meaning_axes(fitted, findings)
    for finding, cells in zip(findings, fitted, strict=True):
        finding.record["meaning"] = (cells - finding.kind) @ axes
    is_choosy = np.mean([finding.fills_box for finding in findings]) > 0.5
    codebook = _Codebook([f for f in findings if f.fills_box or not is_choosy], config)

    for index, entry in enumerate(examples.entries):
        if index < len(findings):
            finding = findings[index]
        else:
            finding = find(index, cells := next(features))
            finding.record["meaning"] = (cells - finding.kind) @ axes
        if finding.fills_box or not is_choosy:
            finding.record["codes"] = codebook.codes_of(finding)
            yield entry, finding.record


def _meaning_axes(features: np.ndarray, findings: list[_Finding]) -> np.ndarray:
    """The directions in which features differ most within one object, so not by its species."""
    rows = np.concatenate([x[f.inside] - f.kind for x, f in zip(features, findings, strict=True)])
    # Features also tell left from right, which mirrored examples would contradict.
    columns = np.concatenate([np.nonzero(finding.inside)[1] for finding in findings])
    sideways = (columns - columns.mean()).astype(np.float32) @ rows
    sideways /= np.linalg.norm(sideways) + 1e-9
    axes, spread = _principal_axes(rows - np.outer(rows @ sideways, sideways), MEANINGS)
    return axes * 0.6 / spread


def _principal_axes(rows: np.ndarray, count: int) -> tuple[np.ndarray, float]:
    """Of centred rows, with the deviation along the first."""
    variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
    return axes[:, ::-1][:, :count], float(np.sqrt(abs(variances[-1])) + 1e-6)


class _Codebook:
    """Clusters: backgrounds by colour, shapes by kind, and each shape's textures by palette."""

    def __init__(self, findings: list[_Finding], config: PartGanConfig) -> None:
        self._group_size = config.textures_per_shape
        kinds = np.stack([finding.kind for finding in findings])
        self._axes, _ = _principal_axes(kinds - kinds.mean(axis=0), _KINDS)
        backgrounds, palettes = map(np.stack, zip(*(f.colours() for f in findings), strict=True))
        self._backgrounds = _centres(backgrounds, config.background_codes)
        self._shapes = _centres(kinds @ self._axes, config.shape_codes)
        shapes = vq(kinds @ self._axes, self._shapes)[0]
        self._textures = [
            _centres(palettes[shapes == shape] if shape in shapes else palettes, self._group_size)
            for shape in range(len(self._shapes))
        ]

    def codes_of(self, finding: _Finding) -> tuple[int, int, int]:
        background, palette = finding.colours()
        shape = _nearest(finding.kind @ self._axes, self._shapes)
        texture = shape * self._group_size + _nearest(palette, self._textures[shape])
        return _nearest(background, self._backgrounds), shape, texture


def _centres(points: np.ndarray, count: int) -> np.ndarray:
    distinct = np.unique(points.astype(float), axis=0)
    if len(distinct) <= count:
        return distinct
    return kmeans2(distinct, count, 30, minit="++", seed=0)[0]


def _nearest(point: np.ndarray, centres: np.ndarray) -> int:
    return int(vq(point[None], centres)[0][0])


def _cells(coverage: np.ndarray, count: int) -> np.ndarray:
    return np.asarray(Image.fromarray(coverage).resize((count, count), Image.Resampling.BILINEAR))


def _describer(
    config: PartGanConfig, cells: int, weights: Mapping[str, Path]
) -> Callable[[np.ndarray], np.ndarray]:
    """From a stored photo to a grid of feature vectors."""
    if config.feature_weights == "random":
        keras.utils.set_random_seed(0)
        resnet = frozen_resnet("random", weights, depth=3)
        network, side = (lambda photos: resnet(photos)[-1]), 16 * cells
    else:
        network, side = dino.Dino(fastest_precision()), dino.PATCH * cells
        load_pretrained(network, weights["dinov2"])

    @tf.function
    def describe(photo: tf.Tensor) -> tf.Tensor:
        enlarged = tf.image.resize(hiding.from_bytes(photo[None]), (side, side), "bicubic")
        return network(enlarged)[0]

    return lambda photo: describe(photo).numpy()
