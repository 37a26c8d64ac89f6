"""What happens between steps: the clock, the learning rate, checkpoints and stopping."""

import math
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import keras
import numpy as np

from tf_stamps.errors import StampError
from tf_stamps.runs import Run, Spent
from tf_stamps.training.budget import Schedule
from tf_stamps.training.devices import Cluster
from tf_stamps.training.reporting import Reporter
from tf_stamps.training.selection import Selector

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_MOST_TIME_SAVING = 0.05  # large checkpoints are spaced out to take no more of a run than this


class Supervisor(keras.callbacks.Callback):
    """Every machine runs one. Only the chief's has a reporter, selects and writes."""

    def __init__(
        self,
        run: Run,
        schedule: Schedule,
        spent: Spent,
        cluster: Cluster,
        reporter: Reporter | None,
        selector: Selector,
        checkpoint_seconds: float,
    ) -> None:
        super().__init__()
        self.run, self.schedule, self.spent = run, schedule, spent
        self.cluster, self.reporter, self.selector = cluster, reporter, selector
        self.stop_signal = 0
        self._checkpoint_seconds = checkpoint_seconds
        self._next_checkpoint = spent.seconds + checkpoint_seconds
        self._last_tick: float | None = None

    @contextmanager
    def catching_signals(self) -> Iterator[None]:
        """The first Ctrl-C or SIGTERM finishes the step and saves. A second acts as usual."""
        usual = {number: signal.getsignal(number) for number in _STOP_SIGNALS}

        def restore() -> None:
            for number, handler in usual.items():
                signal.signal(number, handler)

        def request_stop(number: int, _: Any) -> None:
            self.stop_signal = number
            restore()

        for number in _STOP_SIGNALS:
            signal.signal(number, request_stop)
        try:
            yield
        finally:
            restore()

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        progress = self.schedule.progress(self.spent)
        self.model.scale_learning_rates(self.schedule.rate_scale(self.spent.steps, progress))

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        values = {name: float(np.ravel(value)[0]) for name, value in logs.items()}
        if faults := [name for name, value in values.items() if not math.isfinite(value)]:
            totals = ("loss/generator", "loss/discriminator")
            terms = [name for name in faults if name.startswith("loss/") and name not in totals]
            raise self._diverged(", ".join(terms or faults), self.spent.steps + 1)

        # The first step is mostly the tracing of the graph, which a budget should not pay for.
        now = time.monotonic()
        seconds = now - (self._last_tick or now) if self.cluster.is_chief else 0.0
        self._last_tick = now
        seconds, stop_signals = self.cluster.total(np.array([seconds, self.stop_signal], float))
        self.spent.steps += 1
        self.spent.seconds += float(seconds)
        if stop_signals and not self.stop_signal:
            self.stop_signal = signal.SIGTERM  # another machine was told to stop
        progress = self.schedule.progress(self.spent)
        self.model.stop_training = bool(stop_signals) or progress >= 1

        if self.reporter is not None:
            values["schedule/learning_rate"] = float(self.model.optimizers[0].learning_rate.numpy())
            if (score := self.selector.consider(self.spent.steps, progress >= 1)) is not None:
                values["selection/distance"] = score
            self.reporter.step(self.spent, progress, values)
            if self.model.stop_training or self.spent.seconds >= self._next_checkpoint:
                self._save(self.reporter)

    def _save(self, reporter: Reporter) -> None:
        start = time.monotonic()
        state = self.model.snapshot()
        # A gradient can overflow while its loss is still finite.
        for name, tensor in state.items():
            if not np.isfinite(tensor).all():
                raise self._diverged(f"the weight {name}", self.spent.steps)
        self.run.save(state | self.selector.state, self.spent)
        reporter.preview(self.spent.steps)
        pause = (time.monotonic() - start) / _MOST_TIME_SAVING
        self._next_checkpoint = self.spent.seconds + max(self._checkpoint_seconds, pause)

    def _diverged(self, what: str, step: int) -> StampError:
        saved = self.run.spent().steps
        kept = f"The checkpoint of step {saved:,} is kept." if saved else "Nothing was saved."
        return StampError(
            f"Stopped at step {step:,}: {what} is not finite. {kept} "
            "Try --precision float32, or lower learning rates in a new run."
        )
