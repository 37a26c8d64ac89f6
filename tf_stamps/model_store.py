"""Where exports live: `<models>/<class>/<version>/`, the layout that TF Serving reads."""

from pathlib import Path

from tf_stamps.errors import StampError
from tf_stamps.names import class_of_folder, folder_name, unknown_class

BUNDLED = Path(__file__).with_name("bundled")
DEFAULT_MODELS = Path("models")
SERVED_VERSIONS = 2  # so that a texture call still finds the version that answered the mask call


def versions(class_folder: Path) -> list[int]:
    names = (path.parent.name for path in class_folder.glob("*/saved_model.pb"))
    return sorted(int(name) for name in names if name.isdecimal() and name == str(int(name)))


def next_version(class_folder: Path) -> int:
    """Above every numbered folder, whole or not, so that none is ever overwritten."""
    taken = [int(path.name) for path in class_folder.glob("*") if path.name.isdecimal()]
    return max(taken, default=0) + 1


def class_folders(*roots: Path) -> dict[str, Path]:
    """Exported classes by name. An earlier root hides the same class in a later one."""
    return {
        class_of_folder(folder.name): folder
        for root in reversed(roots)
        for folder in sorted(root.glob("[!.]*/"))
        if versions(folder)
    }


def search_roots(models: Path | None) -> list[Path]:
    if models is not None and not models.is_dir():
        raise StampError(f"No folder {models}. Pass --models the folder that the export wrote.")
    return [DEFAULT_MODELS, BUNDLED] if models is None else [models]


def find_export(class_name: str, models: Path | None, version: int | None = None) -> Path:
    roots = search_roots(models)
    for root in roots:
        folder = root / folder_name(class_name)
        if available := versions(folder):
            if version not in (None, *available):
                raise StampError(f"{folder} has no version {version}, only {available}.")
            return folder / str(available[-1] if version is None else version)
    where = "./models or the bundled models" if models is None else str(models)
    raise unknown_class(class_name, class_folders(*roots), where, "`tf-stamps train` adds one.")
