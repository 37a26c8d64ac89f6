"""What KID hides: whether seeds matter, whether light matters, and whether the model copies."""

import itertools
from collections.abc import Sequence

import numpy as np
from PIL import Image
from scipy.spatial.distance import cdist

from tf_stamps.evaluation.scenes import Scene
from tf_stamps.stamping.pipeline import Job
from tf_stamps.stamping.results import Result
from tf_stamps.stamping.stamper import Stamper

_SEEDS = 6
_EXPOSURES = (0.25, 0.5, 0.75, 1.0)


def shape_diversity(stamper: Stamper, scenes: Sequence[Scene]) -> float:
    """One minus the mean overlap (IoU) of two shapes for the same box and photo."""
    distances = []
    for scene in scenes:
        photo = scene.photo()
        results = stamper.run([Job(photo, scene.box, seed, 0) for seed in range(_SEEDS)])
        for first, second in itertools.combinations(map(_inside, results), 2):
            distances.append(1 - (first & second).sum() / max((first | second).sum(), 1))
    return float(np.mean(distances))


def texture_diversity(stamper: Stamper, scenes: Sequence[Scene]) -> float:
    """The mean difference, out of 255, of two textures on the same shape and photo."""
    distances = []
    for index, scene in enumerate(scenes):
        photo = scene.photo()
        results = stamper.run([Job(photo, scene.box, index, seed) for seed in range(_SEEDS)])
        for first, second in itertools.combinations(map(_colours, results), 2):
            distances.append(np.abs(first - second).mean())
    return float(np.mean(distances))


def brightness_response(stamper: Stamper, scenes: Sequence[Scene]) -> dict[str, float]:
    """Figure 11: the object's mean brightness when the photo's is scaled by each factor."""
    levels = []
    for index, scene in enumerate(scenes):
        photo = scene.photo()
        dimmed = [Image.blend(Image.new("RGB", photo.size), photo, gain) for gain in _EXPOSURES]
        results = stamper.run([Job(image, scene.box, index, index) for image in dimmed])
        levels.append([_colours(result).mean() for result in results])
    return dict(zip(map(str, _EXPOSURES), np.mean(levels, axis=0).tolist(), strict=True))


def nearest_distance(features: np.ndarray, training: np.ndarray) -> float:
    """The median distance from an object to the nearest training object."""
    return float(np.median(cdist(features, training).min(axis=1)))


def _inside(result: Result) -> np.ndarray:
    return np.asarray(result.cutout)[..., 3] >= 128


def _colours(result: Result) -> np.ndarray:
    return np.asarray(result.cutout)[_inside(result)][:, :3].astype(float)
