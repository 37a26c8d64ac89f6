"""Keeping the best weights of a run, which are the ones that it exports."""

from collections.abc import Mapping

import numpy as np
import tensorflow as tf
from scipy.spatial.distance import cdist

from tf_stamps.runs import BEST
from tf_stamps.training.gan import Gan

INTERVAL = 1000  # in steps, so that a resumed run chooses as an uninterrupted one does
_SLICE = 128
_TOLERANCE = 1.2  # the score is noisy, and of two that are about equal the later is the better
_EXPORTED = ("average/", "prior/")


def energy_distance(generated: np.ndarray, real: np.ndarray) -> float:
    """Székely's distance between two samples, in units of the real one's spread."""
    spread = cdist(real, real).mean() + 1e-9
    return (
        float(2 * cdist(generated, real).mean() - cdist(generated, generated).mean()) / spread - 1
    )


class Selector:
    """Scores the averaged generator on a fixed slice of the training split, if it is given one."""

    def __init__(
        self, gan: Gan, training: tf.data.Dataset | None, stored: Mapping[str, np.ndarray]
    ):
        self._gan = gan
        steps = max(1, _SLICE // gan.settings.batch_size)
        self._slice = None if training is None else training.take(steps).cache()
        self._describe = tf.function(gan.descriptors)
        self.state = {name: value for name, value in stored.items() if name.startswith(BEST)}

    def consider(self, step: int, is_last: bool) -> float | None:
        """The score, if one is due at this step."""
        if self._slice is None or step < INTERVAL or (step % INTERVAL and not is_last):
            return None
        generated, real = map(np.concatenate, zip(*map(self._describe, self._slice), strict=True))
        score = energy_distance(generated, real)
        lowest = min(score, float(self.state.get(f"{BEST}lowest", np.inf)))
        if score <= _TOLERANCE * lowest + self._gan.selection_margin:
            weights = self._gan.snapshot().items()
            self.state = {BEST + name: v for name, v in weights if name.startswith(_EXPORTED)}
            self.state |= {f"{BEST}lowest": np.array(lowest), f"{BEST}step": np.array(step)}
        return score
