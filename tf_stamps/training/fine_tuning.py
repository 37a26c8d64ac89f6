"""Starting a new run from the weights of another run or of an export."""

from pathlib import Path

import numpy as np
import tensorflow as tf

from tf_stamps import model_store
from tf_stamps.config import Stage
from tf_stamps.errors import StampError
from tf_stamps.names import class_of_folder
from tf_stamps.runs import Run

# The encoder's axes and the feature averages describe the data, so they start anew.
_CARRIED_OVER = ("discriminator/", "decoder/")


def initial_weights(source: str, stage: Stage) -> dict[str, np.ndarray]:
    """`source` is a class's run folder, its export or one version of that, or a class name."""
    folder = Path(source).absolute()
    if not folder.is_dir():
        folder = model_store.find_export(source, None)
    if (run := Run(folder.parent, class_of_folder(folder.name), stage)).has_checkpoint:
        generator = run.load_best("average/")
        others = {name: v for name, v in run.load().items() if name.startswith(_CARRIED_OVER)}
    else:
        generator, others = _exported_generator(folder, stage), {}
    copies = ("generator", "average")
    return others | {
        f"{copy}/{name}": value for copy in copies for name, value in generator.items()
    }


def _exported_generator(folder: Path, stage: Stage) -> dict[str, np.ndarray]:
    if versions := model_store.versions(folder):
        folder /= str(versions[-1])
    export = tf.saved_model.load(str(folder)) if (folder / "saved_model.pb").exists() else None
    if export is None or not hasattr(export, "networks"):
        raise StampError(f"--init needs a class's run folder or export, and {folder} is neither.")
    # Constants come from a function, and variables as they are.
    networks = export.networks() if callable(export.networks) else export.networks
    if stage not in networks:
        raise StampError(f"--init needs a {stage} generator, and {folder} has none.")
    return {name: value.numpy().astype(np.float32) for name, value in networks[stage].items()}
