"""What a generator is made of, in the terms that all its families share.

The arrays are views of the loaded model's weights, so describing a model copies next to nothing.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


class NotUnderstood(Exception):
    """The model does something that the packed graph would not."""


@dataclass
class Linear:
    # The last axis is the input. Those before it are the output, as the bias's are.
    weight: Floats
    bias: Floats | None = None

    def rows(self, shape: tuple[int, ...], index: Any) -> "Linear":
        """Some of the outputs, when they are seen in that shape."""
        weight = self.weight.reshape(*shape, self.weight.shape[-1])[index]
        return Linear(weight, None if self.bias is None else self.bias.reshape(shape)[index])


@dataclass
class Norm:
    operator: Literal["LayerNormalization", "RMSNormalization"]
    epsilon: float
    weight: Floats
    bias: Floats | None = None


@dataclass(frozen=True)
class Rotary:
    frequencies: tuple[float, ...]
    scale: float = 1.0
    # Whether a pair is two neighbours, and not one value from each half.
    interleaved: bool = False


@dataclass
class Attention:
    query: Linear
    key: Linear
    value: Linear
    output: Linear
    width: int
    scale: float
    rotary: Rotary | None = None
    # A query sees the keys that are less than this far behind it.
    window: int | None = None
    cap: float | None = None
    query_norm: Norm | None = None
    key_norm: Norm | None = None
    # Its keys and values are the encoder's.
    is_cross: bool = False

    @property
    def heads(self) -> int:
        return self.query.weight[..., 0].size // self.width

    @property
    def kv_heads(self) -> int:
        return self.key.weight[..., 0].size // self.width

    @property
    def group(self) -> int:
        return self.heads // self.kv_heads


@dataclass
class FeedForward:
    # An operator, and its attributes.
    activation: tuple[str, dict[str, Any]]
    up: Linear
    down: Linear
    # A second product of the input, by which the activated one is multiplied.
    multiplier: Linear | None = None


@dataclass
class Block:
    """`norm_sum(x + norm_output(body(norm_input(x))))`, where any norm may be absent."""

    body: Attention | FeedForward
    norm_input: Norm | None = None
    norm_output: Norm | None = None
    norm_sum: Norm | None = None
    # It reads what the block before it read, and not that block's sum.
    is_parallel: bool = False


@dataclass
class Stack:
    table: Floats
    blocks: list[Block]
    table_scale: float = 1.0
    # A row for each position, from 0.
    positions: Floats | None = None
    first_norm: Norm | None = None
    last_norm: Norm | None = None
    # A row of the heads' biases for each distance from -reach to reach. Further ones get the ends.
    relative_bias: Floats | None = None

    def attentions(self, cross: bool = False) -> list[Attention]:
        bodies = [block.body for block in self.blocks]
        return [body for body in bodies if isinstance(body, Attention) and body.is_cross == cross]


@dataclass
class Generator:
    decoder: Stack
    head: Linear
    encoder: Stack | None = None
    # The head's input is multiplied by this.
    head_scale: float = 1.0
    logit_cap: float | None = None
