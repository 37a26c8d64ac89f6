"""`export`."""

from argparse import Namespace
from pathlib import Path, PurePosixPath

from tf_stamps.commands.main import say
from tf_stamps.config import STAGES
from tf_stamps.errors import StampError
from tf_stamps.names import canonical, unknown_class
from tf_stamps.runs import Run, trained_classes
from tf_stamps.runtime import start_tensorflow


def export(options: Namespace) -> None:
    if options.server_root and not PurePosixPath(options.server_root).is_absolute():
        raise StampError(f"--server-root must be an absolute path, not {options.server_root!r}.")
    begun, finished = trained_classes(options.runs, stages=1), trained_classes(options.runs)
    advice = "Train it first, with `tf-stamps train`."
    if options.class_name is None:
        if not begun:
            raise StampError(f"No class in {options.runs} to export. {advice}")
        names = finished or begun
        for name in set(begun) - set(names):
            say(f"Skipping {name!r}, which has only one stage trained.")
    elif (name := canonical(options.class_name)) in begun:
        names = [name]
    else:
        raise unknown_class(options.class_name, begun, str(options.runs), advice)
    export_classes(options.runs, names, options.models, options.server_root)


def export_classes(runs: Path, names: list[str], models: Path, root: str | None = None) -> None:
    for name in names:
        for stage in STAGES:
            Run(runs, name, stage).trained_record()  # fails before TensorFlow's slow start
    start_tensorflow()
    from tf_stamps.exporting.saved_model import export_class
    from tf_stamps.exporting.server_files import write_server_files

    for name in names:
        print(f"Exported {export_class(runs, name, models)}")
        write_server_files(models, root)
