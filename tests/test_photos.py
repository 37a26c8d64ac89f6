import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps

from tests.support import blob, cli, save, turned
from tf_stamps import StampError, photos

GRADIENT = Image.merge(
    "RGB", [Image.linear_gradient("L").rotate(turn).resize((48, 32)) for turn in (0, 90, 180)]
)
GREY = GRADIENT.convert("L")
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@pytest.mark.parametrize(
    ("name", "image", "options", "seen"),
    [
        ("turned.jpg", GRADIENT.rotate(90, expand=True), {"exif": turned(6)}, GRADIENT),
        ("turned.tif", GRADIENT.rotate(90, expand=True), {"exif": turned(6)}, GRADIENT),
        ("turned.heic", GRADIENT.rotate(90, expand=True), {"exif": turned(6).tobytes()}, GRADIENT),
        ("mirrored.png", ImageOps.mirror(GRADIENT), {"exif": turned(2)}, GRADIENT),
        ("grey.png", GREY, {}, GREY),
        ("palette.png", GRADIENT.quantize(), {}, GRADIENT),
        ("print.jpg", GRADIENT.convert("CMYK"), {}, GRADIENT),
        ("deep.png", np.asarray(GREY, np.uint16) * 257, {}, GREY),
        ("float.tif", np.asarray(GREY, np.float32) / 255, {}, GREY),
        ("web.webp", GRADIENT, {}, GRADIENT),
        ("really-png.jpg", GRADIENT, {"format": "PNG"}, GRADIENT),
        ("bad-profile.jpg", GREY, {"icc_profile": b"junk"}, GREY),
    ],
)
def test_photos_open_as_a_viewer_shows_them(name, image, options, seen):
    opened = photos.open_photo(save(image, name, **options))
    assert opened.mode == "RGB"
    assert np.abs(np.asarray(opened, int) - seen.convert("RGB")).mean() < 5


def palette(mask, colours):
    image = Image.fromarray(mask.astype(np.uint8))
    image.putpalette(colours)
    return image


@pytest.mark.parametrize(
    "encode",
    [
        lambda mask: mask,
        lambda mask: mask.astype(np.uint8),
        lambda mask: mask.astype(np.uint8) * 255,
        lambda mask: mask.astype(np.uint16),
        lambda mask: mask.astype(np.uint16) * 65535,
        lambda mask: np.where(mask, 200, 20).astype(np.uint8),
        lambda mask: mask[..., None] * np.uint8([128, 0, 0]),
        lambda mask: mask[..., None] * np.uint8([0, 0, 0, 255]),
        lambda mask: mask[..., None] * np.uint8([255, 255, 255, 0]) + np.uint8([0, 0, 0, 255]),
        lambda mask: palette(mask, [0, 0, 0, 0, 0, 128]),
        lambda mask: palette(mask, [68, 1, 84, 253, 231, 37]),
        lambda mask: palette(~mask, [255, 255, 255, 0, 0, 0]),
    ],
)
def test_masks_mean_the_same_however_they_are_saved(encode):
    mask = np.asarray(blob(0)[1]) > 0
    assert np.array_equal(np.asarray(photos.open_mask(save(encode(mask), "m.png"))) >= 128, mask)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif", ".heic"])
def test_outputs_keep_the_profile_and_drop_the_location(suffix):
    exif = turned(6)
    exif.get_ifd(0x8825)[2] = (48.0, 51.0, 30.0)
    source = save(GRADIENT, "in.jpg", exif=exif, icc_profile=PROFILE, xmp=b"<GPSLatitude/>")
    assert not cli("stamp", source, "--class", "horse", "--box", "2,9,30,30", "-o", f"out{suffix}")
    with Image.open(f"out{suffix}") as output:
        assert output.size == (32, 48) and output.info["icc_profile"] == PROFILE
        assert not output.getexif().get_ifd(0x8825)
    assert b"GPS" not in Path(f"out{suffix}").read_bytes()


def test_a_caller_s_image_is_never_changed():
    image = GRADIENT.copy()
    image.info["note"] = "mine"
    photos.open_photo(image).paste("red", (0, 0, 9, 9))
    assert image.tobytes() == GRADIENT.tobytes() and image.info == {"note": "mine"}


@pytest.mark.parametrize("side", [13_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    content = bytearray(photos.encoded(GREY, ".png"))
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    Path("huge.png").write_bytes(content)
    with pytest.raises(StampError, match="160 megapixels"):
        photos.open_photo("huge.png")


def test_unreadable_photos_are_explained():
    Path("cut.jpg").write_bytes(photos.encoded(blob(0)[0], ".jpg")[:-900])
    Path("text.png").write_text("hello")
    for name, cause in (
        ("cut.jpg", "truncated"),
        ("text.png", "not a picture"),
        ("no.png", "No such"),
    ):
        with pytest.raises(StampError, match=cause):
            photos.open_photo(name)
