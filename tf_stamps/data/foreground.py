"""Finding an object within its box, given frozen features of many boxed photos."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage, special

_ROUNDS = 4
_RIDGE = 0.05
_TUNED_SIZE = 144  # the pixels across a photo that `outline` measures its distances in
_PLACES = 6  # colours are compared within about a sixth of the photo
_EVIDENCE, _DOUBT = 1.5, 0.55


@dataclass(frozen=True)
class Locator:
    """A linear score that is about 1 on the object and -1 off it."""

    direction: np.ndarray
    offset: float

    @classmethod
    def fit(cls, features: np.ndarray, in_box: np.ndarray) -> "Locator":
        """From a row for each cell. A cell in a box is object until it scores as background."""
        centre = features.mean(axis=0)
        covariance = features.T @ features / len(features) - np.outer(centre, centre)
        covariance += (_RIDGE * np.diag(covariance).mean() + 1e-9) * np.eye(len(centre))
        chosen = in_box
        for _ in range(_ROUNDS):
            on, off = (side @ features / max(side.sum(), 1) for side in (chosen, ~chosen))
            direction = np.linalg.solve(covariance, on - off)
            direction *= 2 / (direction @ (on - off) + 1e-9)
            locator = cls(direction.astype(np.float32), float(-direction @ (on + off) / 2))
            chosen = in_box & (locator.score(features) > 0)
        return locator

    def score(self, features: np.ndarray) -> np.ndarray:
        return features @ self.direction + self.offset


def outline(score: np.ndarray, photo: np.ndarray, box: np.ndarray) -> np.ndarray:
    """The object's pixels, from its cells' scores and the colours near each pixel.

    As in GrabCut, the object's colours and its extent are estimated from each other in turn.
    """
    unit = len(photo) / _TUNED_SIZE
    cells = Image.fromarray(score.astype(np.float32))
    prior = np.asarray(cells.resize(box.shape, Image.Resampling.BICUBIC)).clip(-1, 1)
    # Cells beside an object score as high as those on it, so its core counts twice.
    core = ndimage.gaussian_filter(ndimage.grey_erosion(prior, math.ceil(9 * unit)), 2 * unit)
    prior = np.where(box, _EVIDENCE * (prior + core - _DOUBT), -20)

    grey = photo.mean(axis=-1)
    colours = 1.33 * np.sqrt(grey), (photo[..., 0] - grey) / 7, (photo[..., 2] - grey) / 7
    bins = [*np.indices(box.shape) * _PLACES // len(box)]
    bins += [np.rint(axis - axis.min()).astype(int) for axis in colours]
    shape = [axis.max() + 1 for axis in bins]
    bin_of = np.ravel_multi_index(bins, shape)

    def among_similar(weights: np.ndarray) -> np.ndarray:
        counts = np.bincount(bin_of.ravel(), weights.ravel(), math.prod(shape)).reshape(shape)
        return ndimage.gaussian_filter(counts.astype(np.float32), 0.8, radius=2).ravel()[bin_of]

    everything, belief = among_similar(np.ones(box.shape)), special.expit(2 * prior)
    for _ in range(_ROUNDS + 1):
        on = among_similar(belief)
        odds = np.log((on + 0.02) / ((everything - on).clip(0) + 0.02)).clip(-6, 4)
        neighbours = 4 * ndimage.gaussian_filter(belief, 1.5 * unit) - 2
        belief = special.expit(prior + _EVIDENCE * ndimage.gaussian_filter(odds, 0.6) + neighbours)
    labels, pieces = ndimage.label(belief > 0.5)
    if not pieces:
        return box
    return ndimage.binary_fill_holes(labels == np.bincount(labels.ravel())[1:].argmax() + 1)
