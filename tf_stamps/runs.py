"""The run folder: `<runs>/<class>/<stage>/`, which describes itself and holds one checkpoint."""

import dataclasses
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_args

import filelock
import msgspec
import numpy as np
import safetensors
import safetensors.numpy

from tf_stamps import files
from tf_stamps.config import STAGES, Config, Stage, family, overridden
from tf_stamps.contract import BoxStatistics
from tf_stamps.errors import StampError
from tf_stamps.names import class_of_folder, folder_name

FORMAT_VERSION = 1
BEST = "best/"  # in a checkpoint, before the names of the weights that scored best
# By a family's first stage, the sections that it depends on. Its stages must agree on the last.
_SHARED = {
    "mask": ("filters", "augmentation", "framing"),
    "stamp_parts": ("augmentation",),
    "shape": ("filters", "augmentation", "partgan"),
}


class DataRecord(msgspec.Struct):
    path: str | None  # None for COCO 2017, which is fetched
    val_fraction: float | None
    digest: str  # of the training photos and masks
    training: int
    validation: int


class RunRecord(msgspec.Struct):
    class_name: str
    config: Config
    data: DataRecord
    boxes: BoxStatistics
    format_version: int = FORMAT_VERSION


class Spent(msgspec.Struct):
    steps: int = 0
    seconds: float = 0.0


@dataclasses.dataclass(frozen=True)
class Run:
    runs: Path
    class_name: str
    stage: Stage

    @property
    def folder(self) -> Path:
        return self.runs / folder_name(self.class_name) / self.stage

    def at(self, stage: Stage) -> "Run":
        return dataclasses.replace(self, stage=stage)

    @property
    def siblings(self) -> list["Run"]:
        return [self.at(stage) for stage in family(self.stage) if stage != self.stage]

    @property
    def has_checkpoint(self) -> bool:
        return self._checkpoint.is_file()

    @property
    def _checkpoint(self) -> Path:
        return self.folder / "checkpoint.safetensors"

    @property
    def _record(self) -> Path:
        return self.folder / "run.json"

    def preview_path(self, step: int) -> Path:
        return self.folder / "previews" / f"step-{step:08d}.png"

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.folder / ".lock")
        try:
            lock.acquire(timeout=0)
        except filelock.Timeout as error:
            raise StampError(f"Another process is training {self.folder}. Wait for it.") from error
        try:
            files.remove_drafts(self.folder)
            yield
        finally:
            lock.release()

    def read_record(self) -> RunRecord | None:
        if not (self._record.exists() or self.has_checkpoint):
            return None
        try:
            content = msgspec.json.decode(self._record.read_bytes(), type=dict[str, Any])
            if content.get("format_version", 0) > FORMAT_VERSION:
                raise StampError(f"{self.folder} is from a newer tf-stamps. Upgrade to open it.")
            return msgspec.convert(content, RunRecord)
        except (FileNotFoundError, msgspec.DecodeError) as error:
            raise self._damaged(self._record, error) from error

    def trained_record(self) -> RunRecord:
        record = self.read_record() if self.has_checkpoint else None
        if record is None:
            command = "`tf-stamps parts train`"
            if self.stage in STAGES:
                command = f"`tf-stamps train` or `python -m trainers.{self.stage}`"
            raise StampError(
                f"The {self.stage} stage of {self.class_name!r} has no checkpoint in {self.runs}. "
                f"Train it first, with {command}."
            )
        return record

    def write_record(self, record: RunRecord) -> None:
        files.write_text(self._record, msgspec.json.format(msgspec.json.encode(record)).decode())

    def check_compatible(self, config: Config, data_digest: str | None = None) -> None:
        """Refuse to continue, or to pair with, a stage that was trained on something else."""
        advice = "Repeat the original options, or start afresh with another --runs folder."
        shared = _SHARED[family(self.stage)[0]][-1]
        for sibling in self.siblings:
            theirs = sibling.trained_record().config if sibling.has_checkpoint else config
            if getattr(theirs, shared) != getattr(config, shared):
                raise StampError(f"{sibling.folder} was trained with other {shared}. {advice}")
        record = self.read_record() if self.has_checkpoint else None
        if record is None:
            return
        then, now = (_identity(settings, self.stage) for settings in (record.config, config))
        if changes := [f"{key} was {then[key]}" for key in now if then[key] != now[key]]:
            listing = ", ".join(changes[:4]) + (", ..." if changes[4:] else "")
            raise StampError(f"{self.folder} has another config ({listing}). {advice}")
        if data_digest not in (None, record.data.digest):
            source = record.data.path or (
                "an earlier export" if self.stage == "stamp_parts" else "COCO 2017"
            )
            raise StampError(f"{self.folder} was trained on other data ({source}). {advice}")

    def save(self, state: Mapping[str, np.ndarray], spent: Spent) -> None:
        metadata = {
            "format_version": str(FORMAT_VERSION),
            "spent": msgspec.json.encode(spent).decode(),
        }
        with files.atomic(self._checkpoint) as draft:
            safetensors.numpy.save_file(dict(state), draft, metadata)

    def spent(self) -> Spent:
        if not self.has_checkpoint:
            return Spent()
        with self._opened() as checkpoint:
            return msgspec.json.decode(checkpoint.metadata()["spent"], type=Spent)

    def load(self, prefix: str = "") -> dict[str, np.ndarray]:
        """The checkpoint's tensors under a prefix, which is taken off their names."""
        with self._opened() as checkpoint:
            names = [name for name in checkpoint.keys() if name.startswith(prefix)]  # noqa: SIM118
            return {name.removeprefix(prefix): checkpoint.get_tensor(name) for name in names}

    def load_best(self, prefix: str) -> dict[str, np.ndarray]:
        """A run that is too short to have been scored has only its latest weights."""
        return self.load(BEST + prefix) or self.load(prefix)

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        try:
            with safetensors.safe_open(self._checkpoint, "numpy") as checkpoint:
                yield checkpoint
        except safetensors.SafetensorError as error:
            raise self._damaged(self._checkpoint, error) from error

    def _damaged(self, path: Path, error: Exception) -> StampError:
        return StampError(f"{path} is damaged ({error}). Restore it, or use another --runs folder.")


def runs_in(runs: Path) -> list[Run]:
    """Every stage of every class that has a checkpoint."""
    names = [class_of_folder(folder.name) for folder in sorted(runs.glob("[!.]*/"))]
    every = (Run(runs, name, stage) for name in names for stage in get_args(Stage))
    return [run for run in every if run.has_checkpoint]


def defaults_for(runs: Path, class_name: str) -> Config:
    """With the loss weights and optimizers that the class's stamp stages began with.

    So the same command resumes a run after a release has changed those defaults.
    """
    kept = {}
    for run in (Run(runs, class_name, stage) for stage in STAGES):
        if run.has_checkpoint:
            settings = dataclasses.asdict(run.trained_record().config.stage(run.stage))
            kept[str(run.stage)] = {key: settings[key] for key in ("weights", "optimizer")}
    return overridden(Config(), kept, str(runs))


def _identity(config: Config, stage: Stage) -> dict[str, Any]:
    """The settings that a stage's weights depend on, by dotted key. A budget may change."""
    settings = dataclasses.asdict(config)
    del settings[stage]["budget"]
    settings = {key: settings[key] for key in ("seed", *_SHARED[family(stage)[0]], stage)}
    return dict(_flattened(settings))


def _flattened(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
