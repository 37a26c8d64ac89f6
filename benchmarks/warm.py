"""Warm calls of the Python API, in process and over gRPC: median milliseconds."""

from collections.abc import Callable
from contextlib import ExitStack

from PIL import Image

from benchmarks.measuring import listening, median_ms, photo_of_size, show
from tf_stamps import Look, PartGan, Result, Stamper

SMALL, LARGE = photo_of_size(640, 480), photo_of_size(4000, 3000)
BOX, LARGE_BOX = (200, 150, 400, 350), (1000, 800, 2600, 2200)


def finished(result: Result) -> tuple[Image.Image, Image.Image]:
    return result.image, result.mask  # which are made on first use


def calls(horse: Stamper, bird: PartGan) -> dict[str, Callable[[], object]]:
    mask, large_mask = horse.stamp(SMALL, BOX).mask, horse.stamp(LARGE, LARGE_BOX).mask
    return {
        "stamp, 200 px": lambda: finished(horse.stamp(SMALL, BOX)),
        "stamp, 450 px": lambda: finished(horse.stamp(SMALL, (90, 20, 540, 470))),
        "stamp, 12 MP": lambda: finished(horse.stamp(LARGE, LARGE_BOX)),
        "stamp with a part seed": lambda: finished(horse.stamp(SMALL, BOX, part_seeds={1: 5})),
        "16 variants": lambda: list(map(finished, horse.variants(SMALL, BOX, [(None, None)] * 16))),
        "retexture": lambda: finished(horse.retexture(SMALL, mask)),
        "retexture, 12 MP": lambda: finished(horse.retexture(LARGE, large_mask)),
        "insert": lambda: finished(horse.insert(SMALL, mask, BOX)),
        "insert, 12 MP": lambda: finished(horse.insert(LARGE, large_mask, LARGE_BOX)),
        "parts segment": lambda: bird.segment(SMALL, BOX),
        "parts segment, 12 MP": lambda: bird.segment(LARGE, LARGE_BOX),
        "parts transfer": lambda: bird.transfer(bird.read(SMALL, BOX), {1: 5}),
        "parts generate, 16": lambda: bird.generate([Look(pose=seed) for seed in range(16)]),
    }


def main() -> None:
    with ExitStack() as stack:
        opened = stack.enter_context
        address, _ = opened(listening("serve"))
        ways = {
            "api_ms": calls(opened(Stamper.load("horse")), opened(PartGan.load("bird"))),
            "grpc_ms": calls(
                opened(Stamper.connect(address, "horse")), opened(PartGan.connect(address, "bird"))
            ),
        }
        show({name: {way: median_ms(ways[way][name]) for way in ways} for name in ways["api_ms"]})


if __name__ == "__main__":
    main()
