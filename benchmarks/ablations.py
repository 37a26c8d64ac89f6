"""The paper's ablations at one equal budget: object KID for textures, silhouette KID for masks."""

import argparse
import shutil
from pathlib import Path

from benchmarks.measuring import show
from tf_stamps import Stamper, photos
from tf_stamps.commands.main import run
from tf_stamps.config.stamps import Filters
from tf_stamps.data.sources import read_catalogue
from tf_stamps.evaluation import scoring

NAME, FULL, STAMPS = "butterfly", "full", 200
STEPS = {"mask": 1500, "texture": 600}
VIEWS = {"mask": "silhouettes", "texture": "objects"}
SWITCHES = {
    "mask": {
        "no feature matching": "weights.feature_matching = 0",
        "latent from the mask": 'latent_from = "shape"',
        "background-aware": "discriminator_sees_background = true",
    },
    "texture": {
        "no noise": "noise = false",
        "no feature matching": "weights.feature_matching = 0",
        "no VGG": "weights.perceptual = 0",
        "no bicycle": 'latents = "sampled"',
        "no close-ups": "close_up = 1",
    },
}


def trained(folder: Path, data: Path, stage: str, switch: str) -> Stamper:
    """The full model's other stage is reused, so that only one thing differs."""
    folder.mkdir(parents=True, exist_ok=True)
    (config := folder / "config.toml").write_text(f"[{stage}]\n{switch}\n")
    common = ["--class", NAME, "--runs", str(folder / "runs")]
    for name, steps in STEPS.items():
        if switch and name != stage:
            source, target = (f / "runs" / NAME / name for f in (folder.with_name(FULL), folder))
            shutil.copytree(source, target, dirs_exist_ok=True)
        options = ["--data", str(data), "--config", str(config), "--steps", str(steps)]
        if run([f"train-{name}", *common, *options]):
            raise SystemExit(1)
    if not (folder / "models").exists():
        run(["export", *common, "--models", str(folder / "models")])
    return Stamper.load(NAME, folder / "models")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the Leeds butterflies")
    parser.add_argument("--backgrounds", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True, help="for the runs, which resume")
    options = parser.parse_args()
    full = trained(options.work / FULL, options.data, "mask", "")

    from tf_stamps.evaluation.inception import load_inception

    real = scoring.RealObjects.read(read_catalogue(options.data)[NAME], Filters(), None)
    backgrounds, extract = photos.required_photos(options.backgrounds), load_inception().features
    for stage, switches in SWITCHES.items():
        stampers = {FULL: full} | {
            name: trained(options.work / f"{stage}, {name}", options.data, stage, switch)
            for name, switch in switches.items()
        }
        views = [VIEWS[stage]]
        scores = scoring.evaluate(stampers, real, backgrounds, extract, STAMPS, views, False)
        show({stage: scores.figures["rows"]})


if __name__ == "__main__":
    main()
