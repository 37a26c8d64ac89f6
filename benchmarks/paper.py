"""The paper's own networks, in seconds for each photo, as the peer reports them."""

import sys
from pathlib import Path

from benchmarks.measuring import made_data, median_ms, photo_of_size, show
from tf_stamps import Stamper
from tf_stamps.config import STAGES, load_config
from tf_stamps.contract import BoxStatistics
from tf_stamps.data.loading import load_examples
from tf_stamps.runs import DataRecord, Run, RunRecord, Spent
from tf_stamps.runtime import keep_freed_memory, start_tensorflow

CONFIG = load_config(Path(__file__).parents[1] / "configs" / "paper.toml")


def main() -> None:
    folder = Path(sys.argv[1])
    examples = load_examples(made_data(folder), "horse", CONFIG, 0, lambda _: None)[0]
    start_tensorflow()
    keep_freed_memory()
    import tensorflow as tf

    from benchmarks.steps import timed_steps
    from tf_stamps.exporting.stamp_export import export_class
    from tf_stamps.networks.pretrained import locate_weights
    from tf_stamps.training.trainer import Options, build_gan, stage_batches

    weights = locate_weights(CONFIG, STAGES, {})
    figures: dict[str, dict[str, float]] = {"float32": {}, "bfloat16": {}}
    boxes = BoxStatistics.of([(entry.box, entry.photo_size) for entry in examples.entries])
    for stage in STAGES:
        photos = CONFIG.stage(stage).batch_size / CONFIG.examples_per_photo(stage)
        for precision, seconds in figures.items():
            gan = build_gan(CONFIG, stage, Options(precision=precision, weight_files=weights))
            batches = iter(stage_batches(examples, CONFIG, stage))
            step = timed_steps(tf.function(gan.train_step), batches, 2)[0]
            seconds[f"{stage}_step"] = round(step / photos, 3)
        run = Run(folder / "paper", "horse", stage)
        run.write_record(RunRecord("horse", CONFIG, DataRecord(None, 0, "", 0, 0), boxes))
        run.save({k: v for k, v in gan.snapshot().items() if k.startswith("average/")}, Spent())

    export_class(folder / "paper", "horse", folder / "paper models")
    with Stamper.load("horse", folder / "paper models") as stamper:
        photo = photo_of_size(640, 480)
        milliseconds = median_ms(lambda: stamper.stamp(photo, (200, 150, 400, 330)).image)
    figures["float32"]["stamp"] = round(milliseconds / 1000, 3)
    show(figures)


if __name__ == "__main__":
    main()
