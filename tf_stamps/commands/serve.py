"""`serve`."""

import logging
import signal
import threading
from argparse import Namespace

from tf_stamps import model_store
from tf_stamps.runtime import start_tensorflow


def serve(options: Namespace) -> None:
    roots = list(dict.fromkeys([*model_store.search_roots(options.models), model_store.BUNDLED]))
    start_tensorflow()
    from tf_stamps.serving.server import serving

    log = logging.getLogger("tf_stamps")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with serving(roots, options.host, options.port, options.tensor_content) as address:
        print(f"Serving on {address}", flush=True)
        stop.wait()
