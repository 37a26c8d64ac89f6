"""The one place that starts TensorFlow."""

import ctypes
import gc
import importlib
import os
import platform
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3

_owns_process = False


def own_process() -> None:
    """Allow shortcuts that a library must not take in someone else's program."""
    global _owns_process
    _owns_process = True
    gc.set_threshold(100_000)  # tracing a graph makes millions of objects, and little garbage


def start_tensorflow() -> None:
    """Import TensorFlow without its log noise. Call this before importing what needs it."""
    if "tensorflow" in sys.modules:
        return
    os.environ["KERAS_BACKEND"] = "tensorflow"
    if platform.machine().lower() in ("x86_64", "amd64"):
        # TensorFlow leaves oneDNN off on AVX2 processors, where it also trains much faster.
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    if os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") != "3":
        importlib.import_module("tensorflow")
        return
    with _stderr_shown_only_on_failure(), _hurried() if _owns_process else nullcontext():
        tensorflow = importlib.import_module("tensorflow")
        tensorflow.get_logger().setLevel("ERROR")


def keep_freed_memory() -> None:
    """glibc hands large blocks back at once, and faulting them in again is a tenth of a step."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in ((_M_TRIM_THRESHOLD, 2**30), (_M_MMAP_THRESHOLD, 2**25)):
            ctypes.CDLL(None).mallopt(option, value)


@contextmanager
def _hurried() -> Iterator[None]:
    """Half of the import is garbage collection, and a Keras that only training needs."""
    gc.disable()
    sys.modules["keras"] = None  # type: ignore[assignment]  # TensorFlow takes it as not installed
    try:
        yield
    finally:
        del sys.modules["keras"]
        gc.freeze()
        gc.enable()


@contextmanager
def _stderr_shown_only_on_failure() -> Iterator[None]:
    """Native code logs to the descriptor before it reads any log level."""
    sys.stderr.flush()
    original = os.dup(2)
    with tempfile.TemporaryFile() as held:
        os.dup2(held.fileno(), 2)
        try:
            yield
        except BaseException:
            held.seek(0)
            os.write(original, held.read())
            raise
        finally:
            os.dup2(original, 2)
            os.close(original)
