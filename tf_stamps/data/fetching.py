"""COCO 2017 without its 19 GB: the annotations, and only the photos that one class can use."""

import dataclasses
import os
import shutil
import zipfile
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

import filelock
import requests
import tenacity
from tqdm import tqdm

from tf_stamps import files, photos
from tf_stamps.config.stamps import Filters
from tf_stamps.data.annotations import MAX_ANNOTATION_BYTES, Annotation, PhotoLayout, Unusable
from tf_stamps.data.coco import read_coco
from tf_stamps.data.coco_outlines import CocoOutline
from tf_stamps.data.filters import usable_instance
from tf_stamps.data.prepared import cache_folder
from tf_stamps.data.sources import pick_class
from tf_stamps.errors import StampError
from tf_stamps.names import canonical

# The host in the JSON's own URLs has a certificate for another name.
COCO_URL = "https://s3.amazonaws.com/images.cocodataset.org/"
ARCHIVE = "annotations/annotations_trainval2017.zip"
SPLITS = ("train2017", "val2017")
_TYPICAL_PHOTO_MB = 0.16
_PARALLEL_DOWNLOADS = 8
_TIMEOUTS = (10, 60)

Say = Callable[[str], None]


def fetch_coco(class_name: str, filters: Filters, say: Say) -> list[Annotation]:
    """The class's annotations, with the photos of the usable ones in the user's cache."""
    root = cache_folder() / "coco2017"
    root.mkdir(parents=True, exist_ok=True)
    mirror = os.environ.get("TF_STAMPS_COCO_URL", COCO_URL).rstrip("/")
    try:
        with filelock.FileLock(root / ".lock"), requests.Session() as session:
            # Ranges count the bytes as stored.
            session.headers["Accept-Encoding"] = "identity"
            _fetch_annotations(session, mirror, root, say)
            annotations = [
                _prejudged(annotation, filters)
                for split in SPLITS
                for annotation in _read_split(root, split, class_name)
            ]
            wanted = {a.photo for a in annotations if a.photo is not None and not a.photo.exists()}
            _fetch_photos(session, mirror, sorted(wanted), say)
    except requests.RequestException as error:
        cause = type(error).__name__ if error.response is None else error.response.status_code
        raise StampError(
            f"Cannot download COCO from {mirror} ({cause}). Run the command again to continue, or "
            "pass --data DIR with a data set that is on this machine."
        ) from error
    return annotations


def _json_path(root: Path, split: str) -> Path:
    return root / "annotations" / f"instances_{split}.json"


def _fetch_annotations(session: requests.Session, mirror: str, root: Path, say: Say) -> None:
    if all(_json_path(root, split).exists() for split in SPLITS):
        return
    say(f"Fetching COCO 2017's annotations, about 250 MB, from {mirror} into {root}.")
    partial = root / "annotations.zip.part"
    with tqdm(desc="Annotations", unit="B", unit_scale=True, disable=None) as bar:
        _download(session, f"{mirror}/{ARCHIVE}", partial, bar)
    try:
        with zipfile.ZipFile(partial) as archive:
            # Only these two members are read, and no path comes from the archive.
            for split in SPLITS:
                member = archive.getinfo(f"annotations/instances_{split}.json")
                if member.file_size > MAX_ANNOTATION_BYTES:
                    raise zipfile.BadZipFile("a member is above the size limit")
                with (
                    files.atomic(_json_path(root, split)) as draft,
                    archive.open(member) as source,
                    draft.open("wb") as target,
                ):
                    shutil.copyfileobj(source, target)
    except (zipfile.BadZipFile, zlib.error, KeyError) as error:
        partial.unlink()
        raise StampError(f"COCO's archive came damaged ({error}). Try again.") from error
    partial.unlink()


def _read_split(root: Path, split: str, class_name: str) -> list[Annotation]:
    def cached(file_name: str, _: bool) -> Path | None:
        is_plain = Path(file_name).name == file_name and not file_name.startswith(".")
        return root / split / file_name if is_plain and file_name else None

    catalogue = read_coco(_json_path(root, split), canonical(class_name), "val" in split, cached)
    return pick_class(catalogue, class_name, "COCO 2017", "For your own data, pass --data.")


def _prejudged(annotation: Annotation, filters: Filters) -> Annotation:
    """Filter by the JSON's own sizes, before the photo is there."""
    outline = annotation.outline
    if annotation.is_crowd:
        return dataclasses.replace(annotation, photo=None)
    try:
        if isinstance(outline, CocoOutline) and outline.size is not None:
            usable_instance(outline, PhotoLayout(outline.size), filters)
    except Unusable as reason:
        return dataclasses.replace(annotation, photo=None, outline=Unusable(str(reason)))
    return annotation


def _fetch_photos(session: requests.Session, mirror: str, wanted: list[Path], say: Say) -> None:
    def fetch(path: Path) -> None:
        partial = path.with_name(f".{path.name}.part")
        try:
            _download(session, f"{mirror}/{path.parent.name}/{quote(path.name)}", partial)
            photos.open_photo(partial)
        except requests.HTTPError as error:
            if error.response is None or error.response.status_code != 404:
                raise
        except StampError as error:
            # Leaving it out would silently make this data set differ from the next attempt's.
            partial.unlink()
            raise StampError(f"{path.name} came damaged from {mirror}. Try again.") from error
        else:
            partial.replace(path)

    if wanted:
        say(f"Fetching {len(wanted):,} photos, about {len(wanted) * _TYPICAL_PHOTO_MB:,.0f} MB.")
    with ThreadPoolExecutor(_PARALLEL_DOWNLOADS) as pool:
        list(tqdm(pool.map(fetch, wanted), "Photos", len(wanted), disable=None if wanted else True))


def _is_passing(error: BaseException) -> bool:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return error.response.status_code >= 500 or error.response.status_code == 429
    is_refused_trust = isinstance(error, requests.exceptions.SSLError)
    return isinstance(error, requests.RequestException) and not is_refused_trust


@tenacity.retry(
    retry=tenacity.retry_if_exception(_is_passing),
    stop=tenacity.stop_after_attempt(4),
    wait=tenacity.wait_exponential(0.25),
    reraise=True,
)
def _download(session: requests.Session, url: str, partial: Path, bar: tqdm | None = None) -> None:
    """Continue `partial` to the end of `url`."""
    partial.parent.mkdir(exist_ok=True)
    have = partial.stat().st_size if partial.exists() else 0
    headers = {"Range": f"bytes={have}-"} if have else {}
    with session.get(url, headers=headers, stream=True, timeout=_TIMEOUTS) as reply:
        if reply.status_code == 416:  # it was whole already; its user checks the content
            return
        reply.raise_for_status()
        have = have if reply.status_code == 206 else 0
        if bar is not None:
            bar.reset(have + int(reply.headers.get("Content-Length", 0)))
            bar.update(have)
        with partial.open("ab" if have else "wb") as file:
            for chunk in reply.iter_content(2**16):
                file.write(chunk)
                if bar is not None:
                    bar.update(len(chunk))
