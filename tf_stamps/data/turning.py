"""Turning and shearing an object in its window, which multiplies the poses that there are."""

import numpy as np
from PIL import Image

from tf_stamps.config import Config

_SHEAR = 0.4  # for each radian of the most that an object is turned
_ZOOM = 0.03


def turned(
    photo: np.ndarray, mask: np.ndarray, uniform: np.ndarray, config: Config
) -> tuple[np.ndarray, np.ndarray]:
    """A stored photo and mask, distorted and framed anew as a stamp is. Seven uniforms say how."""
    framing, augmentation, most = config.framing, config.augmentation, config.texture.turn
    cos, sin = np.cos(most * uniform[0]), np.sin(most * uniform[0])
    across, down = np.exp(augmentation.zoom * uniform[1:3])
    forward = np.array([[cos, -sin], [sin, cos]]) @ [
        [across, _SHEAR * most * uniform[3]],
        [0, down],
    ]

    rows, columns = np.nonzero(mask[..., 0] >= min(128, mask.max()))
    moved = forward @ (np.stack([columns, rows]) + 0.5)
    low, high = moved.min(axis=1) - 0.5, moved.max(axis=1) + 0.5
    side = (high - low).max() * framing.window * np.exp(_ZOOM * uniform[4])
    corner = (low + high - side) / 2 + augmentation.shift * uniform[5:7]
    backward, margin = np.linalg.inv(forward), len(photo) // 3
    steps = np.c_[backward * side / framing.size, backward @ corner + margin].ravel().tolist()

    def cut(padded: np.ndarray, resampling: Image.Resampling) -> np.ndarray:
        size, affine = (framing.size, framing.size), Image.Transform.AFFINE
        return np.asarray(Image.fromarray(padded).transform(size, affine, steps, resampling))

    return (
        cut(np.pad(photo, [(margin,), (margin,), (0,)], "edge"), Image.Resampling.BICUBIC),
        cut(np.pad(mask[..., 0], margin), Image.Resampling.BILINEAR)[..., None],
    )
