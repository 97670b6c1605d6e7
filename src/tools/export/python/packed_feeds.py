"""Feeds the packed graph one sequence, as the worker does."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def is_packed(session: Any) -> bool:
    return "torchserve_node.generator" in session.get_modelmeta().custom_metadata_map


def encode(encoder: Any, ids: Array) -> Array:
    feeds = {"input_ids": ids, "position_ids": np.arange(len(ids)), "text_ids": np.zeros_like(ids)}
    source: Array = encoder.run(["source"], feeds)[0]
    return source


def layer_feeds(decoder: Any, prefix: str, stacked: Array) -> Iterator[tuple[str, Array]]:
    for spec in decoder.get_inputs():
        if spec.name.startswith(prefix):
            _, layer, side = spec.name.split(".")
            rows = stacked[2 * int(layer) + (side == "value")]
            yield spec.name, rows.reshape(len(rows), *spec.shape[1:])


def decode(decoder: Any, ids: Array, source: Array | None, starts: Sequence[int] = ()) -> Array:
    """The logits of every position. A new run begins at each of `starts`, and reads the cache."""
    [(count, _, size)] = [spec.shape for spec in decoder.get_outputs() if spec.name == "new_cache"]
    # The cache may not be empty, so it begins with a row that no token sees.
    cache, logits = np.zeros([count, 1, size], np.float32), []
    for positions in np.split(np.arange(len(ids)), starts):
        distances = positions[:, None] - np.arange(-1, positions[-1] + 1)
        distances[:, 0] = -1
        feeds = {
            "input_ids": ids[positions],
            "position_ids": positions,
            "distances": np.maximum(distances, -1).astype(np.int32),
            "wanted": np.arange(len(positions)),
            **dict(layer_feeds(decoder, "cache.", cache)),
        }
        if source is not None:
            feeds.update(layer_feeds(decoder, "source.", source))
            feeds["source_mask"] = np.zeros([len(positions), source.shape[1]], np.float32)
        scores, new_cache = decoder.run(["logits", "new_cache"], feeds)
        cache = np.concatenate([cache, new_cache], axis=1)
        logits.append(scores)
    return np.concatenate(logits)
