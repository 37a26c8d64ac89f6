"""The three applications, with the bundled models."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from scipy import ndimage

from tf_stamps import Blend, StampError, UnusualBoxWarning
from tf_stamps.geometry import Box, Frame
from tf_stamps.stamping.pipeline import Job

BOX = (60, 40, 260, 200)
SEEDS = {"shape_seed": 1, "texture_seed": 2}


def ellipse():
    mask = Image.new("L", (320, 240))
    ImageDraw.Draw(mask).ellipse((80, 70, 239, 169), 255)
    return mask


def brightness(result):
    return np.asarray(result.image)[np.asarray(result.mask) == 255].mean()


@pytest.mark.filterwarnings("ignore::tf_stamps.UnusualBoxWarning")
@given(
    corner=st.tuples(st.integers(-200, 319), st.integers(-200, 239)),
    size=st.tuples(st.integers(1, 600), st.integers(1, 600)),
    seed=st.integers(0, 2**63 - 1),
)
def test_pixels_outside_the_mask_are_byte_identical(horse, photo, corner, size, seed):
    box = (*corner, max(corner[0], 0) + size[0], max(corner[1], 0) + size[1])
    result = horse.stamp(photo, box, shape_seed=seed, texture_seed=seed)
    mask = np.array(result.mask)
    assert result.mask.mode == "L" and result.image.size == result.mask.size == (320, 240)
    assert np.array_equal(np.asarray(result.image)[mask == 0], photo[mask == 0])
    mask[Box(*box).clipped((320, 240)).slices] = 0
    assert not mask.any()


def test_a_stamp_fills_its_box_in_one_piece_with_a_thin_smooth_edge(horse, photo):
    for result in horse.variants(photo, BOX, [(seed, 0) for seed in range(20)]):
        mask = np.asarray(result.mask)
        np.testing.assert_allclose(result.mask.getbbox(), BOX, atol=1)
        assert ndimage.label(mask > 0, np.ones((3, 3)))[1] == 1
        assert 0 < np.mean((mask > 0) & (mask < 255)) < np.mean(mask == 255) / 3


def test_seeds_are_independent_and_repeatable(horse, photo):
    first, texture, shape = horse.variants(photo, BOX, [(1, 1), (1, 2), (2, 1)])
    assert first.mask == texture.mask and first.image != texture.image and first.mask != shape.mask
    drawn = horse.stamp(photo, BOX)
    again = horse.stamp(photo, BOX, shape_seed=drawn.shape_seed, texture_seed=drawn.texture_seed)
    assert drawn.image == again.image


def test_the_photo_inside_the_box_cannot_affect_the_shape(horse, photo):
    changed = photo.copy()
    changed[Box(*BOX).slices] = 255
    masks = [np.asarray(horse.stamp(image, BOX, **SEEDS).mask, int) for image in (photo, changed)]
    assert np.abs(masks[0] - masks[1]).max() <= 4  # the tail of the downscaling filter


def test_a_darker_photo_gives_a_darker_object(horse, photo):
    dark, light = (horse.stamp(image, BOX, **SEEDS) for image in (photo // 4, photo))
    assert brightness(dark) < 0.9 * brightness(light)


def test_retexturing_leaves_no_rim_of_the_old_object(horse, photo):
    old = ndimage.binary_dilation(ellipse(), iterations=1)  # masks miss a pixel or so
    results = []
    for colour in ((0, 255, 0), (255, 0, 255)):
        painted = np.where(old[..., None], np.uint8(colour), photo)
        results.append(horse.retexture(painted, ellipse(), texture_seed=1))
    assert np.abs(np.asarray(results[0].image, int) - results[1].image).max() <= 2
    assert results[0].shape_seed is None
    assert not np.asarray(results[0].mask)[~ndimage.binary_dilation(old, iterations=5)].any()


def test_insert_stretches_the_given_shape_to_the_box(horse, photo):
    result = horse.insert(photo, ellipse().resize((160, 120)), (80, 70, 240, 170), texture_seed=1)
    assert np.mean((np.asarray(result.mask) >= 128) != (np.asarray(ellipse()) > 0)) < 0.01


def test_interpolation_runs_from_one_stamp_to_the_other(horse, photo):
    frames = horse.interpolate(photo, BOX, shape_seeds=(1, 1), texture_seeds=(2, 3), frames=3)
    ends = horse.variants(photo, BOX, [(1, 2), (1, Blend(2, 3, 0.5)), (1, 3)])
    assert [frame.image for frame in frames] == [end.image for end in ends]
    assert (
        frames[0].mask == frames[1].mask and frames[0].image != frames[1].image != frames[2].image
    )


def test_less_variety_brings_seeds_closer(horse, photo):
    def spread(variety):
        results = horse.variants(photo, BOX, [(n, n) for n in range(8)], variety=variety)
        return np.std([result.image for result in results], axis=0).mean()

    assert 10 * spread(0) < spread(0.3) < 0.8 * spread(1)  # only the noise is left at 0


def test_transparency_is_kept_and_the_stamp_is_opaque(horse, photo):
    clear = np.dstack([photo, np.full(photo.shape[:2], 40, np.uint8)])
    result = horse.stamp(clear, BOX, **SEEDS)
    image, mask = np.asarray(result.image), np.asarray(result.mask)
    assert np.array_equal(image[mask == 0], clear[mask == 0])
    assert (image[mask == 255, 3] == 255).all()


def test_a_box_of_unseen_proportions_gets_a_warning(horse, photo):
    with pytest.warns(UnusualBoxWarning, match="trained on"):
        horse.stamp(photo, (0, 100, 300, 120))


@pytest.mark.parametrize(
    ("box", "options", "message"),
    [
        ((10, 10, 10, 50), {}, "empty or inverted"),
        ((50, 50, 10, 10), {}, "empty or inverted"),
        ((320, 0, 400, 50), {}, "outside the photo"),
        ((0, 0, 10**9, 50), {}, "outside the photo"),
        ((1, 2, 3), {}, "four numbers"),
        ((0, 0, float("nan"), 9), {}, "four numbers"),
        (BOX, {"shape_seed": -1}, "whole number"),
        (BOX, {"texture_seed": 1.5}, "whole number"),
        (BOX, {"variety": 7}, "Variety"),
    ],
)
def test_bad_arguments_are_explained(horse, photo, box, options, message):
    with pytest.raises(StampError, match=message):
        horse.stamp(photo, box, **options)


def test_bad_masks_are_explained(horse, photo):
    with pytest.raises(StampError, match="empty"):
        horse.retexture(photo, np.zeros((240, 320), bool))
    with pytest.raises(StampError, match="50x240"):
        horse.retexture(photo, np.ones((240, 50), bool))


@given(st.integers(-30, 100), st.integers(-30, 60), st.integers(32, 200))
def test_photos_and_masks_stay_aligned_in_any_frame(left, top, side):
    box, frame = Box(60, 40, 100, 70), Frame(left + 0.3, top + 0.6, side, side)
    photo = Image.new("RGB", (160, 120))
    photo.paste("white", box)
    mask = frame.cut_mask(Image.new("L", box.size, 255), box, 32)
    assert np.abs(frame.cut_photo(photo, 32)[..., 0].astype(int) - mask).max() < 64


def test_a_large_box_gets_finer_detail_of_the_same_object(horse, monkeypatch):
    photo, boxes = Image.new("RGB", (640, 480), "olive"), [Box(9, 9, 459, 369), Box(*BOX)]
    jobs = [Job(photo, box, 1, 2) for box in boxes]
    large, small = horse.run(jobs)
    monkeypatch.setattr(horse.description, "texture_sizes", [128])
    enlarged, same = horse.run(jobs)
    assert np.abs(np.asarray(small.image, int) - same.image).max() <= 2
    assert large.mask == enlarged.mask
    inside = ndimage.binary_erosion(np.asarray(large.mask) == 255, iterations=4)
    fine, soft = (np.asarray(result.image.convert("F")) for result in (large, enlarged))
    assert np.abs(fine - soft)[inside].mean() < 10
    assert ndimage.laplace(fine)[inside].std() > 1.3 * ndimage.laplace(soft)[inside].std()
