"""From boxes on photos to painted objects: frame, call the model, and map back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from tf_stamps import contract, photos
from tf_stamps.contract import MaskInputs, TextureInputs
from tf_stamps.geometry import Box, Frame, photo_frame, shape_frame
from tf_stamps.part_contract import PARTS, PartLogits, PartsInputs
from tf_stamps.serving.models import Model, ask
from tf_stamps.stamping import seeds
from tf_stamps.stamping.part_maps import PartMap, check_parts
from tf_stamps.stamping.results import Result
from tf_stamps.stamping.seeds import Seed
from tf_stamps.stamping.silhouettes import Silhouette


@dataclass(frozen=True)
class Job:
    """One object to make. The photo comes from `photos.open_photo`, and the box overlaps it."""

    photo: Image.Image
    box: Box
    shape: Seed | Silhouette
    texture_seed: Seed
    variety: float = 1.0
    part_seeds: Mapping[int, Seed] | None = None
    flip: bool = False


def run_jobs(model: Model, jobs: Sequence[Job]) -> list[Result]:
    results = []
    for start in range(0, len(jobs), contract.MAX_BATCH):
        batch = jobs[start : start + contract.MAX_BATCH]
        silhouettes = _silhouettes(model, batch)
        for job, silhouette, result in zip(
            batch, silhouettes, _paint(model, batch, silhouettes), strict=True
        ):
            results.append(
                result if job.part_seeds is None else _with_parts(model, job, silhouette, result)
            )
    return results


def _with_parts(model: Model, job: Job, silhouette: Silhouette, result: Result) -> Result:
    """Paint the whole object anew for each part that has a seed, and keep that part of it."""
    assert job.part_seeds is not None
    finder = model.parts()
    check_parts(job.part_seeds, finder.description.part_count)
    framing = finder.description.framing
    frame = photo_frame(framing, job.box, job.photo.size)
    request = PartsInputs(silhouette.framed(frame, framing.size)[..., None])
    logits = PartLogits(**ask(finder, PARTS, [request])[0]).parts
    cutout, coverage = result.cutout, result.cutout.getchannel("A")
    parts = PartMap(logits, frame, result.box, np.asarray(coverage) > 0)
    others = [replace(job, texture_seed=seeds.checked_seed(s)) for s in job.part_seeds.values()]
    for part, other in zip(
        job.part_seeds, _paint(model, others, [silhouette] * len(others)), strict=True
    ):
        cutout.paste(other.cutout, mask=parts.region(part))
    return replace(result, part_seeds=dict(job.part_seeds), part_map=parts)


def _silhouettes(model: Model, jobs: Sequence[Job]) -> list[Silhouette]:
    description, framing = model.description, model.description.framing
    requests = []
    for job in jobs:
        if not isinstance(job.shape, Silhouette):
            frame = photo_frame(framing, job.box, job.photo.size)
            left, top, right, bottom = frame.locate(job.box)
            box = (1 - right, top, 1 - left, bottom) if job.flip else (left, top, right, bottom)
            requests.append(
                MaskInputs(
                    _turned(frame.cut_photo(job.photo, framing.context_size), job),
                    np.array(box, np.float32),
                    seeds.latent("mask", job.shape, description.shape_latent_width, job.variety),
                )
            )
    shapes = [reply[contract.SHAPE] for reply in ask(model, contract.MASK, requests)]

    def silhouette(job: Job) -> Silhouette:
        if isinstance(job.shape, Silhouette):
            return job.shape.mirrored() if job.flip else job.shape
        frame = shape_frame(framing, job.box, job.photo.size)
        # A shape in its box's own frame may use the margin; one in the photo's frame is cut.
        region = (0, 0, 1, 1) if framing.kind == "object" else frame.locate(job.box)
        shape = _turned(shapes.pop(0)[..., 0], job)
        return Silhouette.generated(shape, region, job.box, description.shape_edge_width)

    return [silhouette(job) for job in jobs]


def _paint(model: Model, jobs: Sequence[Job], silhouettes: list[Silhouette]) -> list[Result]:
    description = model.description
    frames = [photo_frame(description.framing, job.box, job.photo.size) for job in jobs]
    sizes = [_texture_size(description.texture_sizes, frame) for frame in frames]
    requests = [
        TextureInputs(
            _turned(frame.cut_photo(job.photo, size), job),
            _turned(silhouette.framed(frame, size)[..., None], job),
            seeds.latent(
                "texture", job.texture_seed, description.texture_latent_width, job.variety
            ),
            np.int64(seeds.nearest(job.texture_seed)),
        )
        for job, frame, size, silhouette in zip(jobs, frames, sizes, silhouettes, strict=True)
    ]
    replies = {}
    for size in set(sizes):
        batch = [request for request in requests if len(request.mask) == size]
        replies[size] = iter(ask(model, contract.texture_signature(size), batch))
    painted = [next(replies[size])[contract.PIXELS] for size in sizes]

    results = []
    for job, frame, silhouette, pixels in zip(jobs, frames, silhouettes, painted, strict=True):
        box = job.box.clipped(job.photo.size)
        colours = photos.in_colours_of(job.photo, Image.fromarray(_turned(pixels, job)))
        cutout = frame.project(colours, box, box.size)
        cutout.putalpha(silhouette.coverage(box, box.size))
        cutout.info = dict(job.photo.info)
        shape_seed = None if isinstance(job.shape, Silhouette) else job.shape
        results.append(Result(job.photo, cutout, box, shape_seed, job.texture_seed, model.version))
    return results


def _texture_size(sizes: Sequence[int], frame: Frame) -> int:
    """The smallest that need not be more than doubled, else the largest."""
    return next((size for size in sizes if frame.width <= 2 * size), sizes[-1])


def _turned(image: np.ndarray, job: Job) -> np.ndarray:
    """A flipped object is made in the mirrored scene, so that its light stays right."""
    return image[:, ::-1] if job.flip else image
