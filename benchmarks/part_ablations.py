"""The part stage without each of its losses, at one budget, scored by landmark error."""

import argparse
import shutil
from pathlib import Path

from benchmarks.measuring import show
from tf_stamps import PartGan
from tf_stamps.commands.main import run
from tf_stamps.config.partgan import PartWeights

NAME, PART_STEPS, PREDICTOR_STEPS = "bird", 600, 300


def trained(folder: Path, runs: Path, without: str) -> PartGan:
    """The earlier stages are copied, and have spent their budgets."""
    if not (folder / "models").exists():
        skipped = shutil.ignore_patterns("parts", "previews")
        shutil.copytree(runs / NAME, folder / "runs" / NAME, ignore=skipped, dirs_exist_ok=True)
        switch = f"weights.{without} = 0" if without in vars(PartWeights()) else ""
        budget = f'budget = {{ amount = {PART_STEPS}, unit = "steps" }}'
        (folder / "config.toml").write_text(f"[parts]\n{budget}\n{switch}\n")
        places = [f"--{name}={folder / name}" for name in ("runs", "models")]
        if run(
            ["parts", "train", f"--class={NAME}", f"--config={folder / 'config.toml'}", *places]
        ):
            raise SystemExit(1)
    return PartGan.load(NAME, folder / "models")


def main() -> None:
    switches = ["nothing", *vars(PartWeights())]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="birds in CUB's layout")
    parser.add_argument("--runs", type=Path, required=True, help="holds the default PartGAN's run")
    parser.add_argument("--work", type=Path, required=True, help="for the runs, which resume")
    parser.add_argument("--without", nargs="+", choices=switches, default=switches)
    options = parser.parse_args()
    for without in options.without:
        with trained(options.work / without, options.runs, without) as model:
            from tf_stamps.parts import landmarks

            training, test = landmarks.mark(model, options.data, [])
        error = landmarks.predictor_error(training, test, PREDICTOR_STEPS)
        show({"without": without, "error": round(error, 2), "part_shares": test.shares()})


if __name__ == "__main__":
    main()
