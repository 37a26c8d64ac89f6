"""From the file names in a COCO JSON to the photos on this machine."""

import functools
import os
from collections import defaultdict
from pathlib import Path
from urllib.parse import unquote

from tf_stamps.data.annotations import named_split
from tf_stamps.names import canonical
from tf_stamps.photos import photos_in

_PHOTO_FOLDERS = ("images", "data", "JPEGImages", "")


class PhotoFinder:
    def __init__(self, annotations: Path, held_out: bool) -> None:
        self._beside, self._held_out = annotations.parent, held_out
        in_own_folder = self._beside.name.lower() == "annotations"
        self._root = self._beside.parent if in_own_folder else self._beside
        split = annotations.stem.removeprefix("instances_").removeprefix("person_keypoints_")
        folders = [self._root / name / inner for inner in (split, "") for name in _PHOTO_FOLDERS]
        self._folders = [str(folder) for folder in folders if folder.is_dir()]

    def __call__(self, file_name: str, last_part_is_unique: bool) -> Path | None:
        name = file_name.replace("\\", "/")
        parts = [part for part in name.split("/") if part not in ("", ".", "..")]
        # Exports hold paths of other machines, so ever shorter ends of the path are tried. The
        # bare name is safe only if no other photo of the file has it.
        shortest = 1 if last_part_is_unique or len(parts) == 1 else 2
        for start in range(len(parts) - shortest + 1):
            for folder in self._folders:
                if os.path.isfile(candidate := os.path.join(folder, *parts[start:])):
                    return Path(candidate)
            if start == 0 and os.path.isfile(as_written := os.path.join(self._beside, name)):
                return Path(as_written)
        if not (parts and last_part_is_unique):
            return None
        matches = self._by_name.get(canonical(unquote(parts[-1])), [])
        return matches[0] if len(matches) == 1 else None

    @functools.cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        """Every photo of this split under the root, wherever its folder is."""
        by_name = defaultdict(list)
        for path in photos_in(self._root):
            folder = path.parent.relative_to(self._root)
            is_mask = any("mask" in part.lower() for part in folder.parts)
            if not is_mask and named_split(folder) in (None, self._held_out):
                by_name[canonical(path.name)].append(path)
        return by_name
