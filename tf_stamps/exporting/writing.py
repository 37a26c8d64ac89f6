"""From signatures to a model's next version on disk."""

import math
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

# Input specs, and a function to outputs by name: a dict, or a contract's tuple.
Endpoint = tuple[Any, Callable[[Any], Any]]
Constants = list[tuple[keras.Variable, Callable[[], tf.Tensor]]]

_MOST_FROZEN = 20_000_000  # weights; a graph with more constants takes too long to load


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
    models: Path,
    description: Described,
    endpoints: Mapping[str, Endpoint],
    networks: Mapping[str, keras.Layer],
) -> Path:
    """`networks` are those that the endpoints run."""
    module, constants = _stored(networks)
    text = msgspec.json.encode(description)
    describe: Endpoint = (
        DescribeInputs(batch_of(tf.int32)),
        lambda inputs: {contract.DESCRIPTION: tf.fill(tf.shape(inputs.dummy), text)},
    )
    endpoints = {contract.DESCRIBE: describe, **endpoints}
    signatures = {name: _traced(*endpoint, constants) for name, endpoint in endpoints.items()}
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


def _stored(networks: Mapping[str, keras.Layer]) -> tuple[tf.Module, Constants]:
    """The weights by their checkpoint names, for `--init`, and the constant that replaces each.

    A server works out all that depends on constants alone once, as it loads them.
    """
    module = tf.Module()
    named = {role: named_variables(network) for role, network in networks.items()}
    weights = tf.nest.flatten(named)
    if sum(math.prod(weight.shape) for weight in weights) > _MOST_FROZEN:
        module.networks = tf.nest.pack_sequence_as(named, [weight.value for weight in weights])
        return module, []
    values = [constant_of(weight) for weight in weights]
    module.networks = tf.function(
        lambda: tf.nest.pack_sequence_as(named, [value() for value in values]), []
    )
    return module, list(zip(weights, values, strict=True))


def constant_of(weight: keras.Variable) -> Callable[[], tf.Tensor]:
    """A kernel is stored as bytes, with a scale for each output, in a quarter of the space."""
    value = tf.convert_to_tensor(weight)
    if weight.name != "kernel":
        return lambda: value
    scale = tf.reduce_max(tf.abs(value), axis=list(range(value.ndim - 1))) / 127
    levels = tf.cast(tf.round(tf.math.divide_no_nan(value, scale)), tf.int8)
    return lambda: tf.cast(levels, tf.float32) * scale


def _traced(specs: Any, compute: Callable[[Any], Any], constants: Constants) -> Any:
    """A function whose tensors have the contract's names."""

    def signature(*inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        with keras.StatelessScope([(weight, value()) for weight, value in constants]):
            outputs = compute(specs._make(inputs))
        return outputs if isinstance(outputs, dict) else outputs._asdict()

    named = [tf.TensorSpec(spec.shape, spec.dtype, name) for name, spec in specs._asdict().items()]
    return tf.function(signature, named).get_concrete_function()
