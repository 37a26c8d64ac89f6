"""A step of each default stage: its time, its wait for data, and its rate of arithmetic."""

import sys
from pathlib import Path

from benchmarks.measuring import made_data, show
from tf_stamps.config import PARTGAN_STAGES, STAGES, Config
from tf_stamps.data.loading import load_boxes, load_examples
from tf_stamps.runtime import keep_freed_memory, start_tensorflow

# The share of a batch that pays for the gradient penalty, or for the perceptual loss.
_CHOSEN_SHARE = {"mask": 1 / 4, "shape": 1 / 4, "texture": 1 / 2}


def main() -> None:
    data, config = made_data(Path(sys.argv[1])), Config()
    start_tensorflow()
    keep_freed_memory()
    import tensorflow as tf

    from benchmarks.steps import convolution_rate, operations, timed_steps
    from tf_stamps.networks.pretrained import locate_weights
    from tf_stamps.training.devices import fastest_precision
    from tf_stamps.training.guides import with_guides
    from tf_stamps.training.trainer import Options, build_gan, stage_batches

    precision = fastest_precision()
    figures: dict[str, dict[str, float]] = {}
    rate = convolution_rate(precision)
    for stages, load in ((STAGES, load_examples), (PARTGAN_STAGES, load_boxes)):
        weights = locate_weights(config, stages, {})
        examples = load(data, "horse", config, 0.6, lambda _: None)[0]
        if stages == PARTGAN_STAGES:
            examples = with_guides(examples, config.partgan, weights)
        for stage in stages:
            gan = build_gan(config, stage, Options(precision=precision, weight_files=weights))
            dataset, size = stage_batches(examples, config, stage), gan.settings.batch_size
            gan.calibrate(dataset, len(examples))
            step = tf.function(gan.train_step).get_concrete_function(dataset.element_spec)
            seconds, waited = timed_steps(step, iter(dataset), 60)
            work = operations(step, round(size * _CHOSEN_SHARE.get(stage, 1)))
            figures[stage] = {
                "step_ms": round(1000 * seconds, 1),
                "samples_per_second": round(size / seconds),
                "waiting_for_data": round(waited / seconds, 3),
                "share_of_convolution_rate": round(work / seconds / rate, 2),
            }
    show({"precision": precision, "convolution_gflops": round(rate / 1e9), **figures})


if __name__ == "__main__":
    main()
