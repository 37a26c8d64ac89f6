"""From a class's two run folders to one versioned SavedModel."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import filelock
import keras
import msgspec
import tensorflow as tf

from tf_stamps import contract, files, model_store
from tf_stamps.config import STAGES, Stage
from tf_stamps.contract import DescribeInputs, Description, MaskInputs, TextureInputs
from tf_stamps.data.leaning import is_one_sided
from tf_stamps.exporting import graphs
from tf_stamps.geometry import SHAPE_SOFTNESS
from tf_stamps.names import folder_name
from tf_stamps.networks.building import build_generator, named_variables
from tf_stamps.networks.latent_prior import build_prior
from tf_stamps.runs import Run, RunRecord
from tf_stamps.serving import warmup
from tf_stamps.training.devices import computing_in

Endpoint = tuple[Any, str, Callable[[Any], tf.Tensor]]  # input specs, output name, computation


def export_class(runs: Path, class_name: str, models: Path) -> Path:
    """Write the best generators as the class's next version, and return its folder."""
    stages = {stage: Run(runs, class_name, stage) for stage in STAGES}
    records = {stage: run.trained_record() for stage, run in stages.items()}
    stages["texture"].check_compatible(records["texture"].config)
    networks = load_networks(stages)
    endpoints = _endpoints(networks, records, _describe(stages, records))
    signatures = {name: _traceable(*endpoint) for name, endpoint in endpoints.items()}
    # Under their checkpoint names, by which `--init` finds them.
    module = tf.Module()
    module.networks = {
        role: {name: variable.value for name, variable in named_variables(network).items()}
        for role, network in networks.items()
    }

    folder = models / folder_name(class_name)
    folder.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(models / ".lock"):
        files.remove_drafts(folder)
        target = folder / str(model_store.next_version(folder))
        with files.atomic(target) as draft:
            tf.saved_model.save(module, str(draft), signatures)
            specs = {name: endpoint[0]._asdict() for name, endpoint in endpoints.items()}
            warmup.write(draft, folder.name, specs)
    return target


def load_networks(stages: dict[Stage, Run]) -> dict[str, keras.Layer]:
    """In float32: each stage's best generator, and the texture stage's prior if it has one."""
    networks: dict[str, keras.Layer] = {}

    def fill(network: keras.Layer, run: Run, prefix: str) -> None:
        weights = run.load_best(prefix)
        for name, variable in named_variables(network).items():
            variable.assign(weights[name])
        networks[network.name] = network

    with computing_in("float32"):
        for stage, run in stages.items():
            fill(build_generator(run.trained_record().config, stage, stage), run, "average/")
        if prior := build_prior(stages["texture"].trained_record().config):
            fill(prior, stages["texture"], "prior/")
    return networks


def _describe(stages: dict[Stage, Run], records: dict[Stage, RunRecord]) -> Description:
    mask, texture = records["mask"].config, records["texture"].config
    return Description(
        class_name=records["mask"].class_name,
        framing=mask.framing,
        texture_sizes=[texture.framing.size * n for n in ((1, 2) if texture.has_detail else (1,))],
        shape_latent_width=mask.mask.latent_width + is_one_sided(mask),
        texture_latent_width=texture.texture.latent_width,
        shape_edge_width=SHAPE_SOFTNESS if mask.framing.kind == "object" else 0.5,
        boxes=records["mask"].boxes,
        training={
            stage: {
                "config": records[stage].config.stage(stage),
                "spent": run.spent(),
                "instances": records[stage].data.training,
            }
            for stage, run in stages.items()
        },
    )


def _endpoints(
    networks: dict[str, keras.Layer], records: dict[Stage, RunRecord], description: Description
) -> dict[str, Endpoint]:
    def batch_of(dtype: tf.DType, *shape: int) -> tf.TensorSpec:
        return tf.TensorSpec((None, *shape), dtype)

    context = description.framing.context_size
    text = msgspec.json.encode(description)
    return {
        contract.DESCRIBE: (
            DescribeInputs(batch_of(tf.int32)),
            contract.DESCRIPTION,
            lambda inputs: tf.fill(tf.shape(inputs.dummy), text),
        ),
        contract.MASK: (
            MaskInputs(
                batch_of(tf.uint8, context, context, 3),
                batch_of(tf.float32, 4),
                batch_of(tf.float32, description.shape_latent_width),
            ),
            contract.SHAPE,
            lambda inputs: graphs.draw_shape(networks["mask"], records["mask"].config, inputs),
        ),
    } | {
        contract.texture_signature(size): (
            TextureInputs(
                batch_of(tf.uint8, size, size, 3),
                batch_of(tf.uint8, size, size, 1),
                batch_of(tf.float32, description.texture_latent_width),
                batch_of(tf.int64),
            ),
            contract.PIXELS,
            lambda inputs: graphs.paint(
                networks["texture"], networks.get("prior"), records["texture"].config, inputs
            ),
        )
        for size in description.texture_sizes
    }


def _traceable(specs: Any, output: str, compute: Callable[[Any], tf.Tensor]) -> Any:
    """A traced function whose tensors have the contract's names."""
    named = [tf.TensorSpec(spec.shape, spec.dtype, name) for name, spec in specs._asdict().items()]
    function = tf.function(lambda *inputs: {output: compute(specs._make(inputs))}, named)
    return function.get_concrete_function()
