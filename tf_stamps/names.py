"""Class names: how they are compared, and how they become folder names."""

import difflib
import re
import unicodedata
from collections.abc import Iterable
from urllib.parse import unquote

from tf_stamps.errors import StampError

# What a file system, or the globbing in TensorFlow's loader, would not take as plain text.
_UNSAFE = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|%\[\]]|^\.|\.$')
_LONGEST_FOLDER_NAME = 200


def canonical(name: str) -> str:
    """The spelling that all spellings of one class share."""
    return unicodedata.normalize("NFC", name.strip().casefold())


def folder_name(name: str) -> str:
    """One path component for the class, which is also its model name on a server."""
    folder = _UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", canonical(name))
    if not 0 < len(folder.encode(errors="replace")) <= _LONGEST_FOLDER_NAME:
        raise StampError(f"A class name needs 1 to {_LONGEST_FOLDER_NAME} bytes of text.")
    return folder


def class_of_folder(folder: str) -> str:
    return unquote(folder)


def unknown_class(
    name: str, known: Iterable[str], where: str, advice: str = "", noun: str = "class"
) -> StampError:
    names = {canonical(spelling): spelling for spelling in known}
    nearest = difflib.get_close_matches(canonical(name), names, n=5, cutoff=0.5)
    shown = [names[key] for key in nearest or sorted(names)[:10]]
    listing = f"{'Nearest' if nearest else 'Found'}: {', '.join(map(repr, shown)) or 'none'}."
    return StampError(f"No {noun} {name!r} in {where}. {listing} {advice}".strip())
