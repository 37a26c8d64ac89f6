"""From signatures to a model's next version on disk."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import filelock
import keras
import msgspec
import tensorflow as tf

from tf_stamps import contract, files, model_store
from tf_stamps.contract import Described, DescribeInputs
from tf_stamps.networks.building import build_generator, named_variables
from tf_stamps.runs import Run
from tf_stamps.serving import warmup
from tf_stamps.training.devices import computing_in

Endpoint = tuple[Any, Callable[[Any], Mapping[str, tf.Tensor]]]  # input specs, and computation


def batch_of(dtype: tf.DType, *shape: int) -> tf.TensorSpec:
    return tf.TensorSpec((None, *shape), dtype)


def filled(network: keras.Layer, run: Run, prefix: str) -> keras.Layer:
    weights = run.load_best(prefix)
    for name, variable in named_variables(network).items():
        variable.assign(weights[name])
    return network


def best_generator(run: Run) -> keras.Model:
    """In float32."""
    with computing_in("float32"):
        generator = build_generator(run.trained_record().config, run.stage, run.stage)
    return filled(generator, run, "average/")


def training_facts(runs: list[Run]) -> dict[str, Any]:
    return {
        run.stage: {
            "config": run.trained_record().config.stage(run.stage),
            "spent": run.spent(),
            "instances": run.trained_record().data.training,
        }
        for run in runs
    }


def write_version(
    models: Path, description: Described, endpoints: Mapping[str, Endpoint], module: tf.Module
) -> Path:
    """`module` holds the variables that the endpoints read."""
    text = msgspec.json.encode(description)
    describe: Endpoint = (
        DescribeInputs(batch_of(tf.int32)),
        lambda inputs: {contract.DESCRIPTION: tf.fill(tf.shape(inputs.dummy), text)},
    )
    endpoints = {contract.DESCRIBE: describe, **endpoints}
    signatures = {name: _traced(*endpoint) for name, endpoint in endpoints.items()}
    folder = models / model_store.model_name(description.class_name, type(description))
    folder.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(models / ".lock"):
        files.remove_drafts(folder)
        target = folder / str(model_store.next_version(folder))
        with files.atomic(target) as draft:
            tf.saved_model.save(module, str(draft), signatures)
            specs = {name: endpoint[0]._asdict() for name, endpoint in endpoints.items()}
            warmup.write(draft, folder.name, specs)
    return target


def _traced(specs: Any, compute: Callable[[Any], Mapping[str, tf.Tensor]]) -> Any:
    """A function whose tensors have the contract's names."""
    named = [tf.TensorSpec(spec.shape, spec.dtype, name) for name, spec in specs._asdict().items()]
    function = tf.function(lambda *inputs: compute(specs._make(inputs)), named)
    return function.get_concrete_function()
