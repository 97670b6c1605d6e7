"""Which products harm a model's outputs most when they alone are rounded."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from calibration import Channels
from model_graph import Model
from onnx import helper
from recorded import Feeds, session_of
from rows import by_input, multiply, round_input

SWITCHES = "quantized.switches"
SECONDS, MOST_RUNS = 20, 16


def rank(path: Path, runs: list[Feeds], stats: dict[str, Channels]) -> list[tuple[str, int]]:
    """Each input with the size of its weights, by the harm that is avoided for each of those."""
    model = Model(path)
    groups = [readers for readers in by_input(model) if not readers[0].is_nested]
    if not groups or not runs:
        return []
    for index, readers in enumerate(groups):
        rounded = round_input(model, readers, stats.get(readers[0].input), turns=True)
        switch = model.op("Gather", SWITCHES, model.constant(index, "int64"))
        for product in readers:
            exact = model.copy(product.node)
            model.op("Where", switch, multiply(model, product, rounded), exact)
            model.replace(product.node)
    graph = model.proto.graph
    graph.input.append(helper.make_tensor_value_info(SWITCHES, onnx.TensorProto.BOOL, [None]))
    model.finish()
    session = session_of(model)
    floats = [each.name for each in session.get_outputs() if each.type == "tensor(float)"]
    names = [name for name in floats if "logits" in name] or floats[:1]

    def outputs(feeds: Feeds, index: int) -> list[Any]:
        found = session.run(names, {**feeds, SWITCHES: np.arange(len(groups)) == index})
        return [np.nan_to_num(each, posinf=0, neginf=0).astype(np.float64) for each in found]

    harms, start = np.zeros(len(groups)), time.monotonic()
    # The runs are in order of time, and the first few would all be of one kind.
    for at in np.random.default_rng(0).permutation(len(runs))[:MOST_RUNS]:
        exact_outputs = outputs(runs[at], -1)
        for index in range(len(groups)):
            for theirs, ours in zip(exact_outputs, outputs(runs[at], index), strict=True):
                if theirs.size:
                    harms[index] += ((ours - theirs) ** 2).mean() / ((theirs**2).mean() or 1)
        if time.monotonic() - start > SECONDS:
            break
    sizes = [sum(product.size for product in readers) for readers in groups]
    return [(groups[at][0].input, sizes[at]) for at in np.argsort(-harms / sizes)]


def most_sensitive(ranking: list[tuple[str, int]], share: float) -> set[str]:
    """As many from the top as fit into this share of the weights."""
    room, spared = share * sum(size for _, size in ranking), set()
    for name, size in ranking:
        if size <= room:
            spared.add(name)
            room -= size
    return spared
