"""`train`, each of its stages alone, `parts train` and `parts discover`."""

import os
from argparse import Namespace
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from tf_stamps import model_store
from tf_stamps.commands.export import export_runs
from tf_stamps.commands.main import say
from tf_stamps.commands.opening import read_config
from tf_stamps.config import STAGES, Config, Stage
from tf_stamps.config.common import Budget
from tf_stamps.contract import BoxStatistics
from tf_stamps.data.loading import load_boxes, load_examples
from tf_stamps.data.prepared import Examples
from tf_stamps.names import canonical
from tf_stamps.parts.stamp_objects import generated_objects
from tf_stamps.runs import DataRecord, Run, RunRecord, defaults_for
from tf_stamps.runtime import keep_freed_memory, start_tensorflow
from tf_stamps.stamping.stamper import Stamper

if TYPE_CHECKING:
    from tf_stamps.training.devices import Cluster


def train(options: Namespace) -> int:
    config = read_config(options, defaults_for(options.runs, canonical(options.class_name)))
    stages = options.stages or config.partgan_stages
    runs = [Run(options.runs, canonical(options.class_name), stage) for stage in stages]
    # Machines of a cluster meet first, so that one's failure reaches the others. Devices are also
    # set up before a stamp model is loaded onto them.
    cluster = _start_cluster() if os.environ.get("TF_CONFIG") or "stamp_parts" in stages else None
    own_runs = runs if cluster is None or cluster.is_chief else []
    for run in own_runs:
        run.check_compatible(config)

    data, val_fraction = _data_to_use(options, runs[0])
    training, validation = _examples(options, config, runs[0].stage, data, val_fraction)
    record = RunRecord(
        runs[0].class_name,
        config,
        DataRecord(
            path=str(data.resolve()) if data else None,
            val_fraction=val_fraction,
            digest=training.digest(),
            training=len(training),
            validation=len(validation),
        ),
        BoxStatistics.of([(entry.box, entry.photo_size) for entry in training.entries]),
    )
    with ExitStack() as locks:
        for run in own_runs:
            locks.enter_context(run.locked())
            run.check_compatible(config, record.data.digest)
        cluster = cluster or _start_cluster()
        cluster.check_same(repr((config, record.data.digest, options.minutes, options.steps)))

        from tf_stamps.networks.pretrained import HUB_MODELS, locate_weights
        from tf_stamps.training.fine_tuning import initial_weights
        from tf_stamps.training.trainer import Options, train_stage

        # Found before the first stage, so that the second cannot fail for want of them.
        named = {name: getattr(options, f"{name}_weights", None) for name in HUB_MODELS}
        weights = locate_weights(config, stages, named)
        if "scene" in stages and config.partgan.is_guided:
            from tf_stamps.training.guides import with_guides

            training = validation = with_guides(training, config.partgan, weights, say)
        for run in runs:
            starts_from = options.init if run in own_runs and not run.has_checkpoint else None
            how = Options(
                _budget(options, config, stages, run.stage),
                options.precision,
                options.checkpoint_seconds,
                weights,
                initial_weights(starts_from, run.stage) if starts_from else {},
            )
            if run in own_runs:
                resuming = f"Resuming at step {run.spent().steps:,}" * run.has_checkpoint
                say(f"{resuming or 'Training'} in {run.folder}. Watch it with TensorBoard.")
            outcome = train_stage(run, record, (training, validation), how, cluster)
            effort = f"step {outcome.spent.steps:,}, {outcome.spent.seconds / 60:.1f} minutes"
            if outcome.stop_signal:
                say(f"Stopped and saved at {effort}. The same command resumes.")
                return 128 + outcome.stop_signal
            more = "" if outcome.new_steps else " A larger --minutes or --steps extends it."
            say(f"The {run.stage} stage has spent its budget: {effort}.{more}")
    if options.models is not None and cluster.is_chief:
        export_runs(runs[-1:], options.models)
    return 0


def _examples(
    options: Namespace, config: Config, stage: Stage, data: Path | None, val_fraction: float | None
) -> tuple[Examples, Examples]:
    if stage != "stamp_parts":
        load = load_examples if stage in STAGES else load_boxes
        return load(data, options.class_name, config, val_fraction, say)
    # The parts are exported to --models, where the class is too unless it is a bundled one.
    is_own = canonical(options.class_name) in model_store.exported_classes([options.models])
    is_default = options.models == model_store.DEFAULT_MODELS and not is_own
    with Stamper.load(options.class_name, None if is_default else options.models) as stamper:
        return generated_objects(stamper, config.stamp_parts).split(0.02)


def _start_cluster() -> "Cluster":
    start_tensorflow()
    keep_freed_memory()
    from tf_stamps.training.devices import Cluster

    return Cluster()


def _data_to_use(options: Namespace, run: Run) -> tuple[Path | None, float | None]:
    """Without --data, the data and split of this class's earlier training."""
    earlier = next(filter(None, (other.read_record() for other in [run, *run.siblings])), None)
    if options.data is not None or earlier is None:
        return options.data, options.val_fraction
    split = earlier.data.val_fraction if options.val_fraction is None else options.val_fraction
    return Path(earlier.data.path) if earlier.data.path else None, split


def _budget(
    options: Namespace, config: Config, stages: Sequence[Stage], stage: Stage
) -> Budget | None:
    if options.steps is not None:
        return Budget(options.steps, "steps")
    if options.minutes is None:
        return None
    # The stages share the minutes as their default budgets do, if those are times.
    defaults = {name: config.stage(name).budget for name in stages}
    are_times = all(budget.unit == "minutes" for budget in defaults.values())
    shares = {name: budget.amount if are_times else 1 for name, budget in defaults.items()}
    return Budget(options.minutes * shares[stage] / sum(shares.values()), "minutes")
