"""Where exports live: `<models>/<class>/<version>/`, the layout that TF Serving reads."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tf_stamps.contract import Described, Description
from tf_stamps.errors import StampError
from tf_stamps.files import is_same
from tf_stamps.names import class_of_folder, folder_name, unknown_class
from tf_stamps.part_contract import PartGanDescription, PartsDescription

BUNDLED = Path(__file__).with_name("bundled")
DEFAULT_MODELS = Path("models")
SERVED_VERSIONS = 2  # so that a texture call still finds the version that answered the mask call
_SUFFIXES = (PartGanDescription.SUFFIX, PartsDescription.SUFFIX)


def versions(class_folder: Path) -> list[int]:
    names = (path.parent.name for path in class_folder.glob("*/saved_model.pb"))
    return sorted(int(name) for name in names if name.isdecimal() and name == str(int(name)))


def _packed(class_folder: Path) -> dict[int, Path]:
    """Bundled versions that are too old to be served, and are kept small for users' scenes."""
    archives = class_folder.glob("*.tar.xz") if is_same(class_folder.parent, BUNDLED) else []
    return {version_of(archive): archive for archive in archives}


def version_of(export: Path) -> int:
    return int(export.name.partition(".")[0])


@contextmanager
def unpacked(export: Path) -> Iterator[Path]:
    """The folder of what `find_export` gave."""
    if export.is_dir():
        yield export
        return
    with tempfile.TemporaryDirectory() as folder:
        shutil.unpack_archive(export, folder)
        yield Path(folder)


def next_version(class_folder: Path) -> int:
    """Above every numbered folder, whole or not, so that none is ever overwritten."""
    taken = [int(path.name) for path in class_folder.glob("*") if path.name.isdecimal()]
    return max(taken, default=0) + 1


def model_name(class_name: str, kind: type[Described]) -> str:
    """Of the model's folder, and on a server."""
    return folder_name(class_name) + kind.SUFFIX


def model_folders(*roots: Path) -> list[Path]:
    """Exports of every kind. An earlier root hides the same model in a later one."""
    found = {
        folder.name: folder
        for root in reversed(roots)
        for folder in sorted(root.glob("[!.]*/"))
        if versions(folder)
    }
    return list(found.values())


def exported_classes(roots: Sequence[Path], kind: type[Described] = Description) -> list[str]:
    return sorted(
        class_of_folder(folder.name.removesuffix(kind.SUFFIX))
        for folder in model_folders(*roots)
        if (folder.suffix if folder.suffix in _SUFFIXES else "") == kind.SUFFIX
    )


def search_roots(models: Path | None) -> list[Path]:
    if models is not None and not models.is_dir():
        raise StampError(f"No folder {models}. Pass --models the folder that the export wrote.")
    return [DEFAULT_MODELS, BUNDLED] if models is None else [models]


def find_export(
    class_name: str,
    models: Path | None,
    version: int | None = None,
    kind: type[Described] = Description,
) -> Path:
    roots = search_roots(models)
    for root in roots:
        folder = root / model_name(class_name, kind)
        if available := versions(folder):
            exports = _packed(folder) | {number: folder / str(number) for number in available}
            if version not in (None, *exports):
                raise StampError(f"{folder} has no version {version}, only {sorted(exports)}.")
            return exports[available[-1] if version is None else version]
    where = "./models or the bundled models" if models is None else str(models)
    known, advice = exported_classes(roots, kind), f"Add it with `{kind.COMMAND}`."
    raise unknown_class(class_name, known, where, advice, kind.NOUN)
