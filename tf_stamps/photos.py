"""Photos and masks as a viewer shows them, and saving pictures without the camera's metadata."""

import functools
import io
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, ImageOps

from tf_stamps import files
from tf_stamps.errors import StampError

Picture = str | os.PathLike[str] | io.BytesIO | Image.Image | np.ndarray

MAX_PIXELS = 160_000_000
MID_GREY = (128, 128, 128)
PHOTO_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff", ".heic", ".heif", ".avif"}
)
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "HEIF", "AVIF", "GIF", "PPM")
_SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    ".png": {"format": "PNG", "compress_level": 1},
    ".jpg": {"format": "JPEG", "quality": 95, "subsampling": 0},
    ".jpeg": {"format": "JPEG", "quality": 95, "subsampling": 0},
    ".webp": {"format": "WEBP", "quality": 95},
    ".tif": {"format": "TIFF"},
    ".tiff": {"format": "TIFF"},
    ".heic": {"format": "HEIF", "quality": 90},
}
_FRAME_MILLISECONDS = 70
_LARGEST_LABEL = 32  # a mask whose values stay below this holds labels, not coverage

pillow_heif.register_heif_opener()
# MAX_PIXELS is the limit here, and it is checked before anything is decoded.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def open_photo(picture: Picture) -> Image.Image:
    """An upright "RGB" or "RGBA" image that the caller owns, with no metadata but its profile."""
    image = upright(picture)
    profile = image.info.get("icc_profile")
    mode = "RGBA" if image.has_transparency_data else "RGB"
    if profile and image.mode in ("CMYK", "L", "LA"):
        # Such a profile cannot describe RGB pixels, so it is applied instead of kept.
        converted = _recoloured(image.convert(image.mode.removesuffix("A")), profile, to_srgb=True)
        if mode == "RGBA":
            converted.putalpha(image.convert("RGBA").getchannel("A"))
        image, profile = converted, None
    if image.mode != mode:
        image = image.convert(mode)
    # An opened file remembers its EXIF, which some writers pass on. `_new` sheds it with no copy.
    image = image.copy() if image.readonly else image._new(image.im)
    image.info = {"icc_profile": profile} if profile else {}
    return image


def open_mask(picture: Picture) -> Image.Image:
    """Coverage as an "L" image, from 0/1, 0/255, soft, palette or alpha masks."""
    image = upright(picture, keep_depth=True)
    if image.has_transparency_data:
        alpha = image.convert("RGBA").getchannel("A")
        if alpha.getextrema() != (255, 255):
            image = alpha
    if image.mode == "P" and not (np.asarray(image.convert("L")) == 0).any():
        return Image.fromarray(np.asarray(image) > 0).convert("L")  # index 0 need not be black
    is_palette = image.mode == "P"
    values = np.asarray(image if image.mode.startswith(("L", "I")) else image.convert("RGB"))
    values = np.atleast_3d(values)[..., : 1 if image.mode == "LA" else 3].max(axis=2)
    peak = int(values.max())
    if peak < _LARGEST_LABEL or (is_palette and has_colour(image)):
        return Image.fromarray(values > 0).convert("L")
    return Image.fromarray(values if peak == 255 else np.rint(values * (255 / peak)).astype("u1"))


def has_colour(image: Image.Image) -> bool:
    red, green, blue = image.convert("RGB").split()
    return not red.tobytes() == green.tobytes() == blue.tobytes()


def upright(picture: Picture, keep_depth: bool = False) -> Image.Image:
    if isinstance(picture, np.ndarray):
        image = _from_array(picture)
    elif isinstance(picture, Image.Image):
        _check_size(picture, "The image")
        image = ImageOps.exif_transpose(picture)
    else:
        with opened(picture) as image:
            ImageOps.exif_transpose(image, in_place=True)
    if image.mode == "F":
        return _from_array(np.asarray(image))
    if image.mode.startswith("I") and not keep_depth:
        return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return image


@contextmanager
def opened(path: str | os.PathLike[str] | io.BytesIO) -> Iterator[Image.Image]:
    """The file with only its header read. Failures to decode it in the block are explained."""
    name = "the upload" if isinstance(path, io.BytesIO) else os.fspath(path)
    try:
        with Image.open(path, formats=_FORMATS) as image:
            _check_size(image, name)
            yield image
    except Image.DecompressionBombError as error:
        raise _too_large(name) from error
    except Image.UnidentifiedImageError as error:
        raise StampError(f"Cannot read {name}: it is not a picture. Use JPEG or PNG.") from error
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        cause = getattr(error, "strerror", None) or error
        raise StampError(f"Cannot read {name}: {cause}. Check the path and the file.") from error


def orientation(image: Image.Image) -> int:
    value = image.getexif().get(ExifTags.Base.Orientation, 1)
    return int(value) if value in range(1, 9) else 1


def flattened(photo: Image.Image) -> Image.Image:
    """Opaque sRGB, as the networks see photos: what is transparent becomes mid-grey."""
    profile = photo.info.get("icc_profile")
    if photo.mode == "RGBA":
        behind = Image.new("RGB", photo.size, MID_GREY)
        behind.paste(photo, mask=photo)
        photo = behind
    return _recoloured(photo, profile, to_srgb=True) if profile else photo


def in_colours_of(photo: Image.Image, srgb: Image.Image) -> Image.Image:
    profile = photo.info.get("icc_profile")
    return _recoloured(srgb, profile, to_srgb=False) if profile else srgb


def check_savable(path: Path, image: Image.Image | None = None) -> None:
    options = _SAVE_OPTIONS.get(path.suffix.lower())
    if options is None or path.is_dir():
        raise StampError(f"Cannot write {path}: name a file ending in {', '.join(_SAVE_OPTIONS)}.")
    has_alpha = image is not None and image.mode == "RGBA" and image.getextrema()[-1] != (255, 255)
    if has_alpha and options["format"] == "JPEG":
        raise StampError(f"Cannot write {path}: JPEG would lose the transparency. Use .png.")


def save_picture(image: Image.Image, path: Path) -> None:
    save_pictures({path: image})


def save_pictures(pictures: Mapping[Path, Image.Image]) -> None:
    """If one cannot be written, none is."""
    with ExitStack() as together:
        for path, image in pictures.items():
            check_savable(path, image)
            encode_picture(image, together.enter_context(files.atomic(path)), path.suffix)


def save_animation(frames: Sequence[Image.Image], path: Path) -> None:
    with files.atomic(path) as draft:
        frames[0].save(draft, append_images=frames[1:], duration=_FRAME_MILLISECONDS, loop=0)


def encode_picture(image: Image.Image, into: Path | io.BytesIO, suffix: str) -> None:
    options = _SAVE_OPTIONS[suffix.lower()]
    if options["format"] == "JPEG" and image.mode == "RGBA":
        image = image.convert("RGB")
    image.save(into, icc_profile=image.info.get("icc_profile"), **options)


def encoded(image: Image.Image, suffix: str) -> bytes:
    encode_picture(image, content := io.BytesIO(), suffix)
    return content.getvalue()


def photos_in(folder: Path) -> list[Path]:
    """Pictures at any depth, without hidden files such as macOS's `._` companions."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in PHOTO_SUFFIXES and not is_hidden(path.relative_to(folder))
    )


def required_photos(folder: Path) -> list[Path]:
    if not (found := photos_in(folder)):
        raise StampError(f"No photos in {folder}. Name a folder of JPEG or PNG files.")
    return found


def is_hidden(relative: Path) -> bool:
    return any(part.startswith((".", "__MACOSX")) for part in relative.parts)


def _from_array(array: np.ndarray) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.size == 0 or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))):
        raise StampError(f"An array of shape {array.shape} is not a picture: use (H, W, 3).")
    if array.dtype == np.uint16:
        array = array if array.ndim == 2 else (array >> 8).astype(np.uint8)
    elif array.dtype != np.uint8:
        top = 1 if array.dtype.kind in "fb" else 255
        if not (array.min() >= 0 and array.max() <= top):
            raise StampError(f"A picture of type {array.dtype} needs values from 0 to {top}.")
        array = np.rint(array * (255 / top)).astype(np.uint8)
    image = Image.fromarray(array)
    _check_size(image, "The array")
    return image.copy() if image.readonly else image


def _check_size(image: Image.Image, name: str) -> None:
    if image.width * image.height > MAX_PIXELS:
        raise _too_large(name)


def _too_large(name: str) -> StampError:
    return StampError(f"{name} has more than {MAX_PIXELS // 10**6} megapixels. Scale it down.")


def _recoloured(image: Image.Image, profile: bytes, to_srgb: bool) -> Image.Image:
    transform = _transform(profile, image.mode, to_srgb)
    converted = image.convert("RGB") if transform is None else transform.apply(image)
    converted.info = {}
    return converted


@functools.lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str, to_srgb: bool) -> ImageCms.ImageCmsTransform | None:
    """None for a damaged profile, which viewers ignore too."""
    ends = [io.BytesIO(profile), ImageCms.createProfile("sRGB")]
    source, target = ends if to_srgb else ends[::-1]
    try:
        return ImageCms.buildTransform(source, target, mode, "RGB")  # type: ignore[arg-type]
    except ImageCms.PyCMSError:
        return None
