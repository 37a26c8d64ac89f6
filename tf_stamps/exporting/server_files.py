"""The files with which stock TF Serving serves a models folder."""

import os
from pathlib import Path, PurePosixPath

import tensorflow as tf
import yaml
from google.protobuf import text_format
from tensorflow_serving.config import model_server_config_pb2

from tf_stamps import contract, files, model_store

DEFAULT_SERVER_ROOT = "/models"
_BATCHING = f"""\
max_batch_size {{ value: {contract.MAX_BATCH} }}
batch_timeout_micros {{ value: 1000 }}
max_enqueued_batches {{ value: 64 }}
"""


def write_server_files(models: Path, server_root: str | None = None) -> None:
    """List every class in `models`, which the server sees at `server_root`.

    Without a root, the one of the last export holds. The batching config and the Compose file are
    the user's to edit, so they are written only if they are missing.
    """
    listing = models / "models.config"
    root = PurePosixPath(server_root or _root_in(listing))
    config = model_server_config_pb2.ModelServerConfig()
    for folder in model_store.model_folders(models):
        entry = config.model_config_list.config.add(
            name=folder.name, base_path=str(root / folder.name), model_platform="tensorflow"
        )
        entry.model_version_policy.latest.num_versions = model_store.SERVED_VERSIONS
    files.write_text(listing, text_format.MessageToString(config))
    for name, text in (("batching.config", _BATCHING), ("compose.yaml", _compose(root))):
        if not (models / name).exists():
            files.write_text(models / name, text)


def _root_in(listing: Path) -> str:
    config = model_server_config_pb2.ModelServerConfig()
    try:
        text_format.Parse(listing.read_bytes(), config)
        return os.path.dirname(config.model_config_list.config[0].base_path)
    except (FileNotFoundError, IndexError, text_format.ParseError):
        return DEFAULT_SERVER_ROOT


def _compose(root: PurePosixPath) -> str:
    target = str(root).replace("$", "$$")  # Compose would expand it
    service = {
        "image": f"tensorflow/serving:{tf.__version__}",
        "command": [
            f"--model_config_file={target}/models.config",
            "--model_config_file_poll_wait_seconds=5",
            "--enable_batching=true",
            f"--batching_parameters_file={target}/batching.config",
        ],
        # The server has no authentication.
        "ports": ["127.0.0.1:8500:8500", "127.0.0.1:8501:8501"],
        "volumes": [{"type": "bind", "source": ".", "target": target, "read_only": True}],
        "restart": "unless-stopped",
    }
    return yaml.safe_dump({"services": {"tf-serving": service}}, sort_keys=False)
