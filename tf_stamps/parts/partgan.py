"""The Python API of PartGAN: segment, generate, transfer and sketch."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from PIL import Image, ImageChops

from tf_stamps import part_contract, photos
from tf_stamps.geometry import Box, Frame, photo_frame
from tf_stamps.part_contract import (
    DrawInputs,
    Encoded,
    EncodeInputs,
    Feature,
    ObjectInputs,
    Painted,
    PartGanDescription,
    Pixels,
)
from tf_stamps.parts.sketches import filled_outline
from tf_stamps.photos import Picture
from tf_stamps.serving.handle import Handle
from tf_stamps.serving.models import Model, ask
from tf_stamps.stamping import seeds
from tf_stamps.stamping.part_maps import PartMap, check_parts
from tf_stamps.stamping.results import composite
from tf_stamps.stamping.seeds import Blend, Seed
from tf_stamps.stamping.stamper import checked_box

_VARIETY = {"background": 0.6, "pose": 0.8}  # the rarest latents draw the worst pictures
_BOX_SLACK = 0.04  # of its longer side: how far an object may reach past a user's box
_OVERLAY_OPACITY = 150


@dataclass(frozen=True)
class Reference:
    """An object in a real photo, as the encoders read it."""

    photo: Image.Image = field(repr=False)
    box: Box
    encoded: Encoded = field(repr=False)


Source = Seed | Reference


@dataclass(frozen=True)
class Look:
    """Where each factor of a picture comes from: a seed, a `Blend` of two, or a real photo.

    `parts` gives some parts, which are numbered from 1, textures of their own. A reference's pose
    is its very outline, which leaves `shape` nothing to do.
    """

    background: Source = 0
    shape: Source = 0
    pose: Source = 0
    texture: Source = 0
    parts: Mapping[int, Source] = field(default_factory=dict)


@dataclass(frozen=True)
class Parted:
    image: Image.Image
    parts: Image.Image  # "P": each pixel's part, and 0 for the background

    def overlay(self) -> Image.Image:
        image = self.image.copy()
        opacity = Image.fromarray((np.asarray(self.parts) > 0) * np.uint8(_OVERLAY_OPACITY))
        image.paste(self.parts.convert(image.mode), mask=opacity)
        return image


class PartGan(Handle[PartGanDescription]):
    """Finds, draws and repaints the parts of one class. It may be shared between threads.

    Parts in `drop_parts` count as background, which suits context such as a bird's branch.
    """

    KIND = PartGanDescription

    def read(self, photo: Picture, box: Sequence[float] | None = None) -> Reference:
        """The object in the box or, without one, the object that fills the photo."""
        image = photos.open_photo(photo)
        place = Box(0, 0, *image.size) if box is None else checked_box(box, image)
        model = self._source.current()
        framing = model.description.framing
        view = photo_frame(framing, place, image.size).cut_photo(image, framing.size)
        reply = ask(model, part_contract.ENCODE, [EncodeInputs(view)])[0]
        return Reference(image, place, Encoded(**reply))

    def segment(
        self,
        photo: Picture,
        box: Sequence[float] | None = None,
        *,
        drop_parts: Collection[int] = (),
    ) -> Parted:
        return self.transfer(self.read(photo, box), {}, drop_parts=drop_parts)

    def transfer(
        self, target: Reference, parts: Mapping[int, Source], *, drop_parts: Collection[int] = ()
    ) -> Parted:
        """The target's photo with these parts repainted, and no other pixel changed."""
        model, photo = self._source.current(), target.photo
        check_parts([*parts, *drop_parts], model.description.part_count)
        own, *others = _paint(model, [(target.encoded.feature, [target, *parts.values()])])[0]
        frame = photo_frame(model.description.framing, target.box, photo.size)
        box = target.box.grown(round(_BOX_SLACK * max(target.box.size))).clipped(photo.size)
        coverage = frame.project(Image.fromarray(own.mask[..., 0]), box, box.size)
        found = PartMap(own.parts, frame, box, np.asarray(coverage) >= 128)
        found.drop(drop_parts)
        image = photo.copy() if parts else photo
        for part, painted in zip(parts, others, strict=True):
            colours = photos.in_colours_of(photo, Image.fromarray(painted.pixels))
            cutout = frame.project(colours, box, box.size)
            inward = coverage.point(lambda value: 2 * value - 255)
            cutout.putalpha(ImageChops.darker(found.region(part), inward))
            composite(image, cutout, box)
        return Parted(image, found.indexed(photo.size))

    def generate(self, looks: Sequence[Look], *, drop_parts: Collection[int] = ()) -> list[Parted]:
        """A picture of the model's own size for each look, made in batches."""
        model = self._source.current()
        count, config = model.description.part_count, model.description.partgan
        check_parts([*drop_parts, *(part for look in looks for part in look.parts)], count)
        backgrounds = [
            DrawInputs(
                _latent("background", look.background, config.latent_width),
                _code("background", look.background, config.background_codes),
            )
            for look in looks
        ]
        objects = [
            (feature, [look.texture, *look.parts.values()])
            for look, feature in zip(looks, _features(model, looks), strict=True)
        ]
        replies = ask(model, part_contract.BACKGROUND, backgrounds)
        return [
            _stitched(Pixels(**reply).pixels, look, painted, drop_parts)
            for reply, look, painted in zip(replies, looks, _paint(model, objects), strict=True)
        ]

    def read_sketch(self, sketch: Picture) -> Reference:
        """An outline or a silhouette, as a `Look`'s pose."""
        return self.read(*filled_outline(photos.open_photo(sketch)))


def _features(model: Model[PartGanDescription], looks: Sequence[Look]) -> list[np.ndarray]:
    config = model.description.partgan
    requests = [
        DrawInputs(
            _latent("pose", look.pose, config.latent_width),
            _code("shape", look.shape, config.shape_codes),
        )
        for look in looks
        if not isinstance(look.pose, Reference)
    ]
    drawn = (Feature(**reply) for reply in ask(model, part_contract.SHAPE, requests))
    return [
        (look.pose.encoded if isinstance(look.pose, Reference) else next(drawn)).feature
        for look in looks
    ]


def _paint(
    model: Model[PartGanDescription], objects: Sequence[tuple[np.ndarray, list[Source]]]
) -> list[list[Painted]]:
    """Each shape feature in each of its textures."""
    count = model.description.partgan.texture_codes
    requests = [
        ObjectInputs(feature, _code("texture", texture, count), np.int64(0))
        for feature, textures in objects
        for texture in textures
    ]
    replies = iter(ask(model, part_contract.OBJECT, requests))
    return [[Painted(**next(replies)) for _ in textures] for _, textures in objects]


def _stitched(
    background: np.ndarray, look: Look, painted: list[Painted], drop_parts: Collection[int]
) -> Parted:
    image, (own, *others) = Image.fromarray(background), painted
    box, pixels, coverage = Box(0, 0, *image.size), Image.fromarray(own.pixels), own.mask[..., 0]
    found = PartMap(own.parts, Frame.of(box), box, coverage > 0)
    for part, other in zip(look.parts, others, strict=True):
        pixels.paste(Image.fromarray(other.pixels), mask=found.region(part))
    found.drop(drop_parts)
    image.paste(pixels, mask=Image.fromarray(coverage * (found.labels > 0)))
    return Parted(image, found.indexed(image.size))


def _latent(factor: str, source: Source, width: int) -> np.ndarray:
    seed = 0 if isinstance(source, Reference) else seeds.checked_seed(source)
    return seeds.latent(factor, seed, width, _VARIETY[factor])


def _code(factor: str, source: Source, count: int) -> np.ndarray:
    """A seed picks the code that is its remainder."""
    if isinstance(source, Reference):
        return getattr(source.encoded, factor)
    seed = seeds.checked_seed(source)
    first, second, amount = seed if isinstance(seed, Blend) else (seed, seed, 0.0)
    codes = np.eye(count, dtype=np.float32)
    return (1 - amount) * codes[first % count] + amount * codes[second % count]
