"""`export`."""

from argparse import Namespace
from pathlib import Path, PurePosixPath

from tf_stamps.commands.main import say
from tf_stamps.config import family
from tf_stamps.errors import StampError
from tf_stamps.names import canonical, unknown_class
from tf_stamps.runs import Run, runs_in
from tf_stamps.runtime import start_tensorflow


def export(options: Namespace) -> None:
    if options.server_root and not PurePosixPath(options.server_root).is_absolute():
        raise StampError(f"--server-root must be an absolute path, not {options.server_root!r}.")
    lasts = list(dict.fromkeys(run.at(family(run.stage)[-1]) for run in runs_in(options.runs)))
    advice = "Train it first, with `tf-stamps train`."
    if options.class_name is not None:
        begun = [run.class_name for run in lasts]
        lasts = [run for run in lasts if run.class_name == canonical(options.class_name)]
        if not lasts:
            raise unknown_class(options.class_name, begun, str(options.runs), advice)
    elif not lasts:
        raise StampError(f"No class in {options.runs} to export. {advice}")
    finished = [run for run in lasts if all(needed.has_checkpoint for needed in _needed(run))]
    for run in lasts if finished else ():
        if run not in finished:
            say(f"Skipping {run.class_name!r}, of which some stages are not trained.")
    export_runs(finished or lasts, options.models, options.server_root)


def export_runs(lasts: list[Run], models: Path, root: str | None = None) -> None:
    """Export each family of stages, which is given by its last."""
    for last in lasts:
        for run in _needed(last):
            run.trained_record()  # fails before TensorFlow's slow start
    start_tensorflow()
    from tf_stamps.exporting.part_export import export_partgan, export_stamp_parts
    from tf_stamps.exporting.server_files import write_server_files
    from tf_stamps.exporting.stamp_export import export_class

    exporters = {
        "texture": export_class,
        "parts": export_partgan,
        "stamp_parts": export_stamp_parts,
    }
    for last in lasts:
        print(f"Exported {exporters[last.stage](last.runs, last.class_name, models)}")
        write_server_files(models, root)


def _needed(last: Run) -> list[Run]:
    stages = family(last.stage)
    if last.stage == "parts" and last.has_checkpoint:
        stages = last.trained_record().config.partgan_stages
    return [last.at(stage) for stage in stages]
