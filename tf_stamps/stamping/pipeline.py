"""From boxes on photos to painted objects: frame, call the model, and map back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from tf_stamps import contract, photos
from tf_stamps.contract import MaskInputs, TextureInputs
from tf_stamps.geometry import Box, Frame, photo_frame, shape_frame
from tf_stamps.serving.models import Model
from tf_stamps.stamping import seeds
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
    flip: bool = False


def run_jobs(model: Model, jobs: Sequence[Job]) -> list[Result]:
    results = []
    for start in range(0, len(jobs), contract.MAX_BATCH):
        batch = jobs[start : start + contract.MAX_BATCH]
        results += _paint(model, batch, _silhouettes(model, batch))
    return results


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
    shapes = list(_call(model, contract.MASK, requests)[contract.SHAPE]) if requests else []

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
        replies[size] = iter(_call(model, contract.texture_signature(size), batch)[contract.PIXELS])
    painted = [next(replies[size]) for size in sizes]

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


def _call(model: Model, signature: str, requests: Sequence[Any]) -> contract.Tensors:
    batch = requests[0]._make(np.stack(column) for column in zip(*requests, strict=True))
    return model.predict(signature, batch._asdict())
