"""How much of a run is done, and the learning rate that follows from it."""

import math
from dataclasses import dataclass

from tf_stamps.config import Config, Stage
from tf_stamps.config.common import Budget
from tf_stamps.runs import Spent

_WARM_UP_STEPS = 20  # Adam's first steps are full-sized whatever the gradient


@dataclass(frozen=True)
class Schedule:
    steps: float
    seconds: float
    decay_from: float

    @classmethod
    def of(cls, budget: Budget, config: Config, stage: Stage, examples: int) -> "Schedule":
        settings = config.stage(stage)
        decay_from = settings.optimizer.decay_from
        if budget.unit == "minutes":
            return cls(math.inf, 60 * budget.amount, decay_from)
        photos_per_step = settings.batch_size / config.examples_per_photo(stage)
        steps_per_unit = examples / photos_per_step if budget.unit == "epochs" else 1
        return cls(math.ceil(budget.amount * steps_per_unit), math.inf, decay_from)

    def progress(self, spent: Spent) -> float:
        return max(spent.steps / self.steps, spent.seconds / self.seconds)

    def rate_scale(self, steps: int, progress: float) -> float:
        """A short warm-up, a plateau, then a straight line to zero."""
        decay = (1 - progress) / (1 - self.decay_from)
        return max(0.0, min(1.0, (steps + 1) / _WARM_UP_STEPS, decay))
