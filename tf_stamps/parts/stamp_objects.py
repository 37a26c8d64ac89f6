"""A stamp class's own generated objects, as examples to discover its parts on."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from PIL import Image

from tf_stamps.config.partgan import PartsConfig
from tf_stamps.contract import MAX_BATCH
from tf_stamps.data.prepared import Entry, Examples, cached
from tf_stamps.geometry import Box, photo_frame
from tf_stamps.part_contract import stamp_parts_framing
from tf_stamps.stamping.pipeline import Job
from tf_stamps.stamping.stamper import Stamper

_COUNT = 1024
_BOX_SIDE = 112


def generated_objects(stamper: Stamper, config: PartsConfig) -> Examples:
    """Drawn on plain grey, in boxes of the proportions that the class was trained on."""
    framing, placements = stamp_parts_framing(config), stamper.description.boxes.placements
    size, digest = framing.size, stamper.description.digest()
    dtype = np.dtype([("photo", "u1", (size, size, 3)), ("mask", "u1", (size, size, 1))])
    photo = Image.new("RGB", (2 * _BOX_SIDE, 2 * _BOX_SIDE), "grey")

    def job(seed: int) -> Job:
        aspect = placements[seed % len(placements)].aspect
        width, height = (max(1, round(_BOX_SIDE * min(1, x))) for x in (aspect, 1 / aspect))
        return Job(photo, Box(0, 0, width, height).moved(*[_BOX_SIDE // 2] * 2), seed, seed)

    def make(_: Counter[str]) -> Iterator[tuple[Entry, np.ndarray]]:
        for start in range(0, _COUNT, MAX_BATCH):
            for result in stamper.run([job(seed) for seed in range(start, start + MAX_BATCH)]):
                frame, record = photo_frame(framing, result.box, photo.size), np.zeros((), dtype)
                record["photo"] = frame.cut_photo(result.image, size)
                record["mask"][..., 0] = frame.cut_mask(
                    result.cutout.getchannel("A"), result.box, size
                )
                yield Entry(str(result.shape_seed), digest, False, result.box, photo.size), record

    return cached((digest, framing, _COUNT), dtype, make)[0]
