"""Labels in the forms of COCO and of YOLO."""

from typing import Any

import contourpy
import numpy as np
from pycocotools import mask as coco_mask
from scipy.spatial import KDTree

from tf_stamps.data.coco_outlines import rectangle
from tf_stamps.geometry import Box
from tf_stamps.synthesis.backgrounds import Label


def coco_annotation(label: Label, category: int) -> dict[str, Any]:
    """Without its ids. RLE holds the mask exactly, which polygons cannot."""
    rle = coco_mask.encode(np.asfortranarray(label.pixels).view(np.uint8))
    return {
        "category_id": category + 1,
        "iscrowd": int(label.is_crowd),
        "area": int(coco_mask.area(rle)),
        "bbox": coco_mask.toBbox(rle).tolist(),
        "segmentation": [] if label.is_box else rle | {"counts": rle["counts"].decode()},
    }


def yolo_line(label: Label, category: int) -> str:
    box = Box.around(label.pixels)
    if label.is_box:
        points = np.reshape(rectangle(0, 0, *box.size), (-1, 2))
    else:
        points = single_polygon(label.pixels[box.slices])
    shares = (points + box[:2]) / label.pixels.shape[::-1]
    return " ".join([str(category), *(f"{share:.6f}" for share in shares.ravel())])


def single_polygon(mask: np.ndarray) -> np.ndarray:
    """YOLO has one ring an object, so pieces and holes are joined by paths of no width."""
    lines = contourpy.contour_generator(z=np.pad(mask, 1).astype(float)).lines(0.5)
    rings = [_corners(np.asarray(line)[:-1]) - 0.5 for line in lines]
    polygon = rings[0]
    for ring in rings[1:]:
        distances, nearest = KDTree(polygon).query(ring)
        start, joint = distances.argmin(), nearest[distances.argmin()]
        loop = np.concatenate([ring[start:], ring[: start + 1]])
        polygon = np.concatenate([polygon[: joint + 1], loop, polygon[joint:]])
    return polygon


def _corners(ring: np.ndarray) -> np.ndarray:
    before, after = ring - np.roll(ring, 1, axis=0), np.roll(ring, -1, axis=0) - ring
    return ring[before[:, 0] * after[:, 1] != before[:, 1] * after[:, 0]]
