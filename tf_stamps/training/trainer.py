"""Training one stage in its run folder: start or resume, then `fit` until the budget is spent."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_stamps.config import STAGES, Config, Stage
from tf_stamps.config.common import Budget
from tf_stamps.data.batches import batches
from tf_stamps.data.part_batches import part_batches
from tf_stamps.data.prepared import Examples
from tf_stamps.errors import StampError
from tf_stamps.runs import BEST, Run, RunRecord, Spent
from tf_stamps.training.budget import Schedule
from tf_stamps.training.devices import Cluster, computing_in, fastest_precision
from tf_stamps.training.encoding import EncoderFit
from tf_stamps.training.gan import Gan
from tf_stamps.training.mask_gan import MaskGan
from tf_stamps.training.part_discovery import PartDiscovery
from tf_stamps.training.reporting import Reporter
from tf_stamps.training.scene_gan import GuidedSceneGan, PaperSceneGan
from tf_stamps.training.selection import Selector
from tf_stamps.training.shape_gan import ShapeGan
from tf_stamps.training.supervision import Supervisor
from tf_stamps.training.texture_gan import TextureGan

_PREVIEW_WIDTH = 1024


@dataclass(frozen=True)
class Options:
    """How to train, as opposed to what: none of this is part of a run's identity."""

    budget: Budget | None = None
    precision: str = "auto"
    checkpoint_seconds: float = 60
    weight_files: Mapping[str, Path] = field(default_factory=dict)
    initial_weights: Mapping[str, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome:
    spent: Spent
    new_steps: int
    stop_signal: int = 0


def train_stage(
    run: Run,
    record: RunRecord,
    examples: tuple[Examples, Examples],
    options: Options,
    cluster: Cluster,
) -> Outcome:
    """The chief must hold the run's lock, and have checked that the run is compatible."""
    config, (training, validation) = record.config, examples
    settings, strategy = config.stage(run.stage), cluster.strategy
    if settings.batch_size % strategy.num_replicas_in_sync:
        raise StampError(
            f"{strategy.num_replicas_in_sync} replicas cannot share {run.stage}.batch_size = "
            f"{settings.batch_size}. Set a multiple in the config."
        )
    schedule = Schedule.of(options.budget or settings.budget, config, run.stage, len(training))
    spent = run.spent() if cluster.is_chief else Spent()
    steps, spent.seconds = cluster.from_chief(np.array([spent.steps, spent.seconds])).tolist()
    first_step = spent.steps = int(steps)
    if schedule.progress(spent) >= 1:
        return Outcome(spent, 0)

    with strategy.scope():
        gan = build_gan(config, run.stage, options)
    stream = functools.partial(stage_batches, config=config, stage=run.stage)
    if not first_step:
        gan.calibrate(stream(training), len(training))
    stored = run.load() if first_step and cluster.is_chief else options.initial_weights
    _restore(gan, {**stored, **_source_weights(run, config, cluster)}, cluster)

    reporter = None
    if cluster.is_chief:
        run.write_record(record)
        columns = min(12, _PREVIEW_WIDTH // config.framing.size)
        fixed = next(iter(stream(validation or training).rebatch(columns)))
        reporter = Reporter(run, gan, fixed, spent, schedule.progress(spent))
    selector = Selector(gan, stream(training) if run.stage in STAGES else None, stored)
    supervisor = Supervisor(
        run, schedule, spent, cluster, reporter, selector, options.checkpoint_seconds
    )
    dataset = strategy.distribute_datasets_from_function(
        lambda share: stream(training, first_step=first_step, share=share)
    )
    try:
        if reporter is not None and not first_step:
            reporter.preview(0)
        with supervisor.catching_signals():
            gan.fit(dataset, callbacks=[supervisor], shuffle=False, verbose=0)
    except tf.errors.ResourceExhaustedError as error:
        raise StampError(f"Out of memory. Lower {run.stage}.batch_size in the config.") from error
    finally:
        if reporter is not None:
            reporter.close(spent)
    return Outcome(spent, spent.steps - first_step, supervisor.stop_signal)


def stage_batches(
    examples: Examples, config: Config, stage: Stage, **place: Any
) -> tf.data.Dataset:
    return (batches if stage in STAGES else part_batches)(examples, config, stage, **place)


def build_gan(config: Config, stage: Stage, options: Options) -> Gan:
    keras.utils.set_random_seed(config.seed)
    with computing_in(fastest_precision() if options.precision == "auto" else options.precision):
        return new_gan(config, stage, options.weight_files)


def new_gan(config: Config, stage: Stage, weight_files: Mapping[str, Path], **options: Any) -> Gan:
    match stage:
        case "mask":
            return MaskGan(config, **options)
        case "texture":
            return TextureGan(config, weight_files, **options)
        case "shape":
            return ShapeGan(config, **options)
        case "scene" if config.partgan.is_guided:
            return GuidedSceneGan(config, weight_files, **options)
        case "scene":
            return PaperSceneGan(config, **options)
        case "encoders":
            return EncoderFit(config, weight_files, **options)
        case "parts" | "stamp_parts":
            return PartDiscovery(config, stage, **options)


def _source_weights(run: Run, config: Config, cluster: Cluster) -> dict[str, np.ndarray]:
    """The latest, so that a resumed stage follows an earlier one that has trained further."""
    return {
        f"{source}/{name}": value
        for source in (config.sources(run.stage) if cluster.is_chief else ())
        for name, value in run.at(source).load_best("average/").items()
    }


def _restore(gan: Gan, stored: Mapping[str, np.ndarray], cluster: Cluster) -> None:
    """The chief sends what it has read, so that the machines need no shared disk."""
    state = gan.state()
    for name, value in stored.items():
        fits = name in state and tuple(state[name].shape) == value.shape
        if not fits and not name.startswith(BEST):
            raise StampError(f"The stored weights do not fit this config's networks, at {name}.")
    for name, variable in state.items():
        variable.assign(cluster.from_chief(np.asarray(stored.get(name, variable))))
