"""Timing, peak memory and test photos, for all the benchmarks."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from PIL import Image

PRODUCT = (sys.executable, "-m", "tf_stamps")
_PHOTO = Path(__file__).parents[1] / "examples" / "aitzgorri.jpg"


def photo_of_size(width: int, height: int) -> Image.Image:
    return Image.open(_PHOTO).resize((width, height))


def made_data(folder: Path) -> Path:
    """200 stamped horses as a COCO data set, so that the benchmarks need no data of their own."""
    if not (data := folder / "data").exists():
        (backgrounds := folder / "backgrounds").mkdir()
        for turn in range(8):
            photo_of_size(640, 480).rotate(turn).save(backgrounds / f"{turn}.jpg")
        places = "--backgrounds", backgrounds, "-o", data
        run_measured(*PRODUCT, "synthesize", "--class", "horse", "--count", 200, *places)
    return data


def median_ms(work: Callable[[], object], seconds: float = 2) -> float:
    """Of at least five calls, after a first that is not counted."""
    work()
    times: list[float] = []
    while len(times) < 5 or sum(times) < seconds:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return round(1000 * statistics.median(times), 1)


def run_measured(*command: object, **environment: str) -> dict[str, float]:
    """A whole process's seconds and peak memory. Linux only."""
    start = time.perf_counter()
    arguments = [str(part) for part in command]
    child = subprocess.Popen(arguments, stdout=subprocess.DEVNULL, env=os.environ | environment)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, arguments)
    return {"seconds": round(time.perf_counter() - start, 2), "peak_mb": usage.ru_maxrss // 1024}


@contextmanager
def listening(*arguments: object) -> Iterator[tuple[str, int]]:
    """One of the product's servers on a free loopback port: its address and process id."""
    command = [*PRODUCT, *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            yield server.stdout.readline().split()[-1], server.pid
        finally:
            server.terminate()


def show(figures: dict[str, Any]) -> None:
    print(json.dumps(figures, indent=2))
