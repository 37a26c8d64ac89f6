"""`train`, and each stage alone."""

import os
from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from tf_stamps.commands.export import export_classes
from tf_stamps.commands.main import say
from tf_stamps.commands.opening import read_config
from tf_stamps.config import Budget, Config, Stage
from tf_stamps.contract import BoxStatistics
from tf_stamps.data.loading import load_examples
from tf_stamps.names import canonical
from tf_stamps.runs import DataRecord, Run, RunRecord
from tf_stamps.runtime import keep_freed_memory, start_tensorflow

if TYPE_CHECKING:
    from tf_stamps.training.devices import Cluster


def train(options: Namespace) -> int:
    config = read_config(options)
    runs = [Run(options.runs, canonical(options.class_name), stage) for stage in options.stages]
    # Machines of a cluster meet first, so that one's failure reaches the others.
    cluster = _start_cluster() if os.environ.get("TF_CONFIG") else None
    own_runs = runs if cluster is None or cluster.is_chief else []
    for run in own_runs:
        run.check_compatible(config)

    data, val_fraction = _data_to_use(options, runs[0])
    training, validation = load_examples(data, options.class_name, config, val_fraction, say)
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

        from tf_stamps.networks.pretrained import locate_weights
        from tf_stamps.training.fine_tuning import initial_weights
        from tf_stamps.training.trainer import Options, train_stage

        # Found before the first stage, so that the second cannot fail for want of them.
        named = {"vgg16": options.vgg16_weights, "resnet18": options.resnet18_weights}
        weights = locate_weights(config.texture, named) if "texture" in options.stages else {}
        for run in runs:
            starts_from = options.init if run in own_runs and not run.has_checkpoint else None
            how = Options(
                _budget(options, config, run.stage),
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
        export_classes(options.runs, [record.class_name], options.models)
    return 0


def _start_cluster() -> "Cluster":
    start_tensorflow()
    keep_freed_memory()
    from tf_stamps.training.devices import Cluster

    return Cluster()


def _data_to_use(options: Namespace, run: Run) -> tuple[Path | None, float | None]:
    """Without --data, the data and split of this class's earlier training."""
    earlier = run.read_record() or run.sibling.read_record()
    if options.data is not None or earlier is None:
        return options.data, options.val_fraction
    split = earlier.data.val_fraction if options.val_fraction is None else options.val_fraction
    return Path(earlier.data.path) if earlier.data.path else None, split


def _budget(options: Namespace, config: Config, stage: Stage) -> Budget | None:
    if options.steps is not None:
        return Budget(options.steps, "steps")
    if options.minutes is None:
        return None
    # The stages share the minutes as their default budgets do, if those are times.
    defaults = {name: config.stage(name).budget for name in options.stages}
    are_times = all(budget.unit == "minutes" for budget in defaults.values())
    shares = {name: budget.amount if are_times else 1 for name, budget in defaults.items()}
    return Budget(options.minutes * shares[stage] / sum(shares.values()), "minutes")
