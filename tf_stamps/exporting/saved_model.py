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
from tf_stamps.runs import Run, RunRecord
from tf_stamps.serving import warmup
from tf_stamps.training.devices import computing_in

Endpoint = tuple[Any, str, Callable[[Any], tf.Tensor]]  # input specs, output name, computation


def export_class(runs: Path, class_name: str, models: Path) -> Path:
    """Write the averaged generators as the class's next version, and return its folder."""
    stages = {stage: Run(runs, class_name, stage) for stage in STAGES}
    records = {stage: run.trained_record() for stage, run in stages.items()}
    stages["texture"].check_compatible(records["texture"].config)
    generators = {}
    for stage, run in stages.items():
        with computing_in("float32"):
            generators[stage] = build_generator(records[stage].config, stage, stage)
        weights = run.load("average/")
        for name, variable in named_variables(generators[stage]).items():
            variable.assign(weights[name])

    endpoints = _endpoints(generators, records, _describe(stages, records))
    archive = keras.export.ExportArchive()
    for generator in generators.values():
        archive.track(generator)
    for name, endpoint in endpoints.items():
        archive.add_endpoint(name, _traceable(*endpoint))

    folder = models / folder_name(class_name)
    folder.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(models / ".lock"):
        files.remove_drafts(folder)
        target = folder / str(model_store.next_version(folder))
        with files.atomic(target) as draft:
            archive.write_out(str(draft), verbose=False)
            specs = {name: endpoint[0]._asdict() for name, endpoint in endpoints.items()}
            warmup.write(draft, folder.name, specs)
    return target


def _describe(stages: dict[Stage, Run], records: dict[Stage, RunRecord]) -> Description:
    mask, texture = records["mask"].config, records["texture"].config
    return Description(
        class_name=records["mask"].class_name,
        framing=mask.framing,
        texture_sizes=[texture.framing.size],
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
    generators: dict[Stage, keras.Model], records: dict[Stage, RunRecord], description: Description
) -> dict[str, Endpoint]:
    def batch_of(dtype: tf.DType, *shape: int) -> tf.TensorSpec:
        return tf.TensorSpec((None, *shape), dtype)

    context, size = description.framing.context_size, description.framing.size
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
            lambda inputs: graphs.draw_shape(generators["mask"], records["mask"].config, inputs),
        ),
        contract.texture_signature(size): (
            TextureInputs(
                batch_of(tf.uint8, size, size, 3),
                batch_of(tf.uint8, size, size, 1),
                batch_of(tf.float32, description.texture_latent_width),
                batch_of(tf.int64),
            ),
            contract.PIXELS,
            lambda inputs: graphs.paint(generators["texture"], records["texture"].config, inputs),
        ),
    }


def _traceable(specs: Any, output: str, compute: Callable[[Any], tf.Tensor]) -> Any:
    """A traced function whose tensors have the contract's names."""
    named = [tf.TensorSpec(spec.shape, spec.dtype, name) for name, spec in specs._asdict().items()]
    function = tf.function(lambda *inputs: {output: compute(specs._make(inputs))}, named)
    function.get_concrete_function()
    return function
