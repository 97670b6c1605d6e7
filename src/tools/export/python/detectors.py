"""What torchvision's detectors need, to be exported and compared."""

import sys
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]

# Further down, rounding decides which boxes survive.
COMPARED_DETECTIONS = 10


def trace_exact_sizes() -> None:
    """Makes a traced detector scale a picture to the size that it does in Python.

    When traced, torchvision works the size out in float32, which is a pixel off for some pictures.
    """
    transform: Any = sys.modules.get("torchvision.models.detection.transform")
    if transform is None:
        return
    usual = transform._resize_image_and_masks

    def resize(
        image: Any, shortest: int, longest: int, target: Any = None, fixed: Any = None
    ) -> Any:
        if fixed is not None or not torch.jit.is_tracing():  # type: ignore[attr-defined,no-untyped-call]
            return usual(image, shortest, longest, target, fixed)
        sides = torch._shape_as_tensor(image)[-2:].double()
        limits = torch.tensor([shortest, longest], dtype=torch.float64)
        size: Any = (sides * (limits / torch.stack([sides.min(), sides.max()])).min()).long()
        scaled = torch.nn.functional.interpolate(image[None], [size[0], size[1]], mode="bilinear")
        return scaled[0], target

    transform._resize_image_and_masks = resize


def has_detections(outputs: Arrays) -> bool:
    if not {"boxes", "scores"} <= outputs.keys() or outputs["scores"].ndim != 1:
        return False
    count = len(outputs["scores"])
    return count > 0 and all(values.shape[:1] == (count,) for values in outputs.values())


def paired(theirs: Arrays, ours: Arrays) -> tuple[Arrays, Arrays]:
    """Each side's best detections beside the other's nearest, since near-equal scores may swap."""
    if not (has_detections(theirs) and has_detections(ours)):
        return theirs, ours
    gaps = np.abs(theirs["boxes"][:, None] - ours["boxes"][None]).max(-1)
    gaps += np.abs(theirs["scores"][:, None] - ours["scores"][None])
    best, own = (np.argsort(-side["scores"])[:COMPARED_DETECTIONS] for side in (theirs, ours))
    left = np.concatenate([best, gaps[:, own].argmin(0)])
    right = np.concatenate([gaps[best].argmin(1), own])
    return (
        {name: values[left] for name, values in theirs.items()},
        {name: values[right] for name, values in ours.items()},
    )
