"""From a class's two run folders to one versioned SavedModel."""

from pathlib import Path

import keras
import tensorflow as tf

from tf_stamps import contract
from tf_stamps.config import STAGES, Stage
from tf_stamps.contract import Description, MaskInputs, TextureInputs
from tf_stamps.data.leaning import is_one_sided
from tf_stamps.exporting import graphs, writing
from tf_stamps.exporting.writing import Endpoint, batch_of
from tf_stamps.geometry import SHAPE_SOFTNESS
from tf_stamps.networks.latent_prior import build_prior
from tf_stamps.runs import Run, RunRecord


def export_class(runs: Path, class_name: str, models: Path) -> Path:
    """Write the best generators as the class's next version, and return its folder."""
    stages = {stage: Run(runs, class_name, stage) for stage in STAGES}
    records = {stage: run.trained_record() for stage, run in stages.items()}
    stages["texture"].check_compatible(records["texture"].config)
    networks = load_networks(stages)
    description = _describe(stages, records)
    endpoints = _endpoints(networks, records, description)
    return writing.write_version(models, description, endpoints, networks)


def load_networks(stages: dict[Stage, Run]) -> dict[str, keras.Layer]:
    """Each stage's best generator, and the texture stage's prior if it has one."""
    networks = {str(stage): writing.best_generator(run) for stage, run in stages.items()}
    if prior := build_prior(stages["texture"].trained_record().config):
        networks[prior.name] = writing.filled(prior, stages["texture"], "prior/")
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
        training=writing.training_facts(list(stages.values())),
    )


def _endpoints(
    networks: dict[str, keras.Layer], records: dict[Stage, RunRecord], description: Description
) -> dict[str, Endpoint]:
    context = description.framing.context_size
    mask, texture = records["mask"].config, records["texture"].config
    return {
        contract.MASK: (
            MaskInputs(
                batch_of(tf.uint8, context, context, 3),
                batch_of(tf.float32, 4),
                batch_of(tf.float32, description.shape_latent_width),
            ),
            lambda inputs: {contract.SHAPE: graphs.draw_shape(networks["mask"], mask, inputs)},
        ),
    } | {
        contract.texture_signature(size): (
            TextureInputs(
                batch_of(tf.uint8, size, size, 3),
                batch_of(tf.uint8, size, size, 1),
                batch_of(tf.float32, description.texture_latent_width),
                batch_of(tf.int64),
            ),
            lambda inputs: {
                contract.PIXELS: graphs.paint(
                    networks["texture"], networks.get("prior"), texture, inputs
                )
            },
        )
        for size in description.texture_sizes
    }
