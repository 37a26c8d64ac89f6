"""What a person sees of a run: the progress bar, TensorBoard and the preview grids."""

import statistics
import sys
from collections import defaultdict

import numpy as np
import tensorflow as tf
from PIL import Image
from tqdm import tqdm

from tf_stamps import photos
from tf_stamps.data import hiding
from tf_stamps.data.streams import Batch
from tf_stamps.runs import Run, Spent
from tf_stamps.sheets import contact_sheet
from tf_stamps.training.gan import Gan

_SCALAR_SECONDS = 5


class Reporter:
    def __init__(self, run: Run, gan: Gan, fixed: Batch, spent: Spent, progress: float) -> None:
        self._run, self._gan, self._fixed = run, gan, fixed
        self._writer = tf.summary.create_file_writer(str(run.folder))
        self._pending: dict[str, list[float]] = defaultdict(list)
        self._written = Spent(spent.steps, spent.seconds)
        self._bar = tqdm(
            desc=f"{run.class_name} {run.stage}",
            total=1.0,
            initial=progress,
            smoothing=0,
            # In a log file, a line now and then is enough.
            mininterval=0.5 if sys.stderr.isatty() else 30,
            maxinterval=60,
            bar_format="{desc} {percentage:3.0f}%|{bar}| {remaining} left{postfix}",
        )

    def step(self, spent: Spent, progress: float, logs: dict[str, float]) -> None:
        for name, value in logs.items():
            self._pending[name].append(value)
        if spent.seconds - self._written.seconds >= _SCALAR_SECONDS or spent.steps == 1:
            self._write_scalars(spent)
        self._bar.update(min(progress, 1.0) - self._bar.n)

    def preview(self, step: int) -> None:
        rows = [hiding.to_bytes(row).numpy() for row in self._gan.preview(self._fixed)]
        grid = contact_sheet([Image.fromarray(cell) for row in rows for cell in row], len(rows[0]))
        photos.save_picture(grid, self._run.preview_path(step))
        with self._writer.as_default(step):
            tf.summary.image(f"{self._run.stage}/preview", np.asarray(grid)[None])
        self._writer.flush()

    def close(self, spent: Spent) -> None:
        if self._pending:
            self._write_scalars(spent)
        self._writer.close()
        self._bar.close()

    def _write_scalars(self, spent: Spent) -> None:
        means = {name: statistics.fmean(values) for name, values in self._pending.items()}
        samples = (spent.steps - self._written.steps) * self._gan.settings.batch_size
        if seconds := spent.seconds - self._written.seconds:  # the first step is not timed
            speed = means["speed/samples_per_second"] = samples / seconds
            self._bar.set_postfix_str(f"step {spent.steps:,}, {speed:.3g} samples/s", refresh=False)
        with self._writer.as_default(spent.steps):
            for name, value in means.items():
                tf.summary.scalar(name, value)
        self._writer.flush()
        self._pending.clear()
        self._written = Spent(spent.steps, spent.seconds)
