import os
import shutil

import filelock
import numpy as np
import pytest
from hypothesis import settings

from tests.support import TINY, cli, write_mask_folder
from tf_stamps import Stamper
from tf_stamps.runtime import own_process, start_tensorflow

own_process()
start_tensorflow()
import tensorflow as tf  # noqa: E402

tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory):
    """One folder for all of pytest-xdist's workers."""
    base = tmp_path_factory.getbasetemp()
    return base.parent if "PYTEST_XDIST_WORKER" in os.environ else base


@pytest.fixture(scope="session", autouse=True)
def isolated(shared_folder):
    """No test may download, or touch the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TF_STAMPS_CACHE", str(shared_folder / "cache"))
        patch.setenv("TF_STAMPS_COCO_URL", "file:///nowhere")
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.setenv("HF_HOME", str(shared_folder / "hub"))
        patch.setenv("CUDA_VISIBLE_DEVICES", "")
        yield


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def trained(shared_folder, isolated):
    """A folder with `data`, and the `runs` and `models` of four tiny steps on it."""
    folder = shared_folder / "trained"
    with filelock.FileLock(shared_folder / "trained.lock"):
        if not (folder / "models" / "models.config").exists():
            shutil.rmtree(folder, ignore_errors=True)
            write_mask_folder(folder / "data", 6)
            assert not cli(
                "train", "--class", "Hot Dog", "--data", folder / "data", "--config", TINY,
                "--precision", "float32", "--runs", folder / "runs", "--models", folder / "models",
            )  # fmt: skip
    return folder


@pytest.fixture(scope="session")
def horse():
    with Stamper.load("horse") as stamper:
        yield stamper


@pytest.fixture(scope="session")
def photo():
    """A 320x240 array with a gradient and grain, which no test may change."""
    grain = np.random.default_rng(0).integers(0, 40, (240, 320, 3))
    pixels = (grain + np.linspace(40, 180, 320)[:, None]).astype(np.uint8)
    pixels.flags.writeable = False
    return pixels
