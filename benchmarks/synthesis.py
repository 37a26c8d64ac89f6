"""The rate and memory of `tf-stamps synthesize` on 640x480 backgrounds, files written."""

import argparse
import tempfile
from pathlib import Path

from pycocotools.coco import COCO

from benchmarks.measuring import PRODUCT, run_measured, show
from tf_stamps import photos
from tf_stamps.config import Config
from tf_stamps.data.inspection import survey
from tf_stamps.data.sources import read_catalogue


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backgrounds", type=Path, required=True)
    backgrounds = photos.required_photos(parser.parse_args().backgrounds)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for number, path in enumerate(backgrounds):
            photos.save_picture(
                photos.open_photo(path).resize((640, 480)), folder / f"in/{number}.jpg"
            )
        command = (*PRODUCT, "synthesize", "--class", "horse", "--backgrounds", folder / "in")
        runs = {n: run_measured(*command, "--count", n, "-o", folder / str(n)) for n in (200, 2000)}
        read_back = survey(read_catalogue(folder / "2000"), Config().filters)["horse"].counts()
        show(
            {
                "runs": runs,
                "pictures_per_second_with_start_up": round(2000 / runs[2000]["seconds"], 1),
                "loaded_by_pycocotools": len(COCO(folder / "2000" / "annotations.json").anns),
                "read_back": read_back,
            }
        )


if __name__ == "__main__":
    main()
