"""What the inputs of a model's products look like, channel by channel."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from model_graph import Floats, Model
from recorded import Feeds, session_of


@dataclass
class Channels:
    mean: Floats
    mean_square: Floats
    # A channel that is loud in only a few rows shows here.
    mean_fourth: Floats


def calibrate(path: Path, runs: list[Feeds]) -> dict[str, Channels]:
    model = Model(path)
    names = sorted({product.input for product in model.products() if not product.is_nested})
    if not names or not runs:
        return {}
    known = {each.name for each in model.proto.graph.output}
    model.proto.graph.output.extend(onnx.ValueInfoProto(name=n) for n in names if n not in known)
    session = session_of(model)
    sums = {name: [0.0] * 5 for name in names}
    for feeds in runs:
        for name, value in zip(names, session.run(names, feeds), strict=True):
            rows = value.reshape(-1, value.shape[-1]).astype(np.float64)
            sizes = (rows**2).mean(1)
            # Each row gets a scale of its own, so a large one must not count for more.
            is_usable = np.isfinite(sizes) & (sizes > 0)
            rows, weights = rows[is_usable], 1 / sizes[is_usable]
            squares = rows * rows
            parts = [weights.sum(), weights @ rows, weights @ squares]
            parts += [(weights**2).sum(), weights**2 @ (squares * squares)]
            sums[name] = [total + part for total, part in zip(sums[name], parts, strict=True)]
    return {
        name: Channels(*np.array([first / total, second / total, fourth / squared], np.float32))
        for name, (total, first, second, squared, fourth) in sums.items()
        if total
    }
