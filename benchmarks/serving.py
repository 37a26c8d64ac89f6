"""16 clients make 2,000 stamps on a loopback `tf-stamps serve`, while a new version is exported."""

import argparse
import hashlib
import re
import shutil
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks.measuring import PRODUCT, listening, photo_of_size, show
from tf_stamps import Stamper, model_store

CLIENTS, STAMPS, DISTINCT = 16, 2000, 125
PHOTO, BOX = photo_of_size(640, 480), (200, 150, 400, 350)


def stamp(stamper: Stamper, seed: int) -> tuple[int, str]:
    result = stamper.stamp(PHOTO, BOX, shape_seed=seed, texture_seed=seed)
    return result.version, hashlib.sha256(result.image.crop(BOX).tobytes()).hexdigest()


def resident_mb(process: int | str) -> int:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0]) >> 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", required=True, help="holds a trained horse, the new version")
    runs = parser.parse_args().runs
    with ExitStack() as stack:
        models = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        shutil.copytree(model_store.BUNDLED / "horse", models / "horse")
        address, server = stack.enter_context(listening("serve", "--models", models))
        clients = [stack.enter_context(Stamper.connect(address, "horse")) for _ in range(CLIENTS)]
        answers, times, memory = [], [], []

        def work(client: int) -> None:
            for number in range(client, STAMPS, CLIENTS):
                start = time.perf_counter()
                answers.append((number % DISTINCT, *stamp(clients[client], number % DISTINCT)))
                times.append(time.perf_counter() - start)
                if number % 250 == 249:
                    memory.append((resident_mb(server), resident_mb("self")))

        start = time.perf_counter()
        export = [*PRODUCT, "export", "--class", "horse", "--runs", runs, "--models", str(models)]
        with (
            subprocess.Popen(export, stdout=subprocess.DEVNULL),
            ThreadPoolExecutor(CLIENTS) as pool,
        ):
            list(pool.map(work, range(CLIENTS)))  # any failed request raises here
            seconds = time.perf_counter() - start

        versions = {version: Stamper.load("horse", models, version=version) for version in (1, 2)}
        expected = {(seed, *stamp(s, seed)) for s in versions.values() for seed in range(DISTINCT)}
        show(
            {
                "stamps_per_second": round(len(answers) / seconds, 1),
                "p50_and_p99_ms": np.percentile(np.array(times) * 1000, (50, 99)).round().tolist(),
                "answers_by_version": {v: sum(a[1] == v for a in answers) for v in versions},
                "wrong_answers": sum(answer not in expected for answer in answers),
                "server_and_client_mb": str(memory),
            }
        )


if __name__ == "__main__":
    main()
