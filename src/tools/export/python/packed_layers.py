"""The operators of a stack of layers. Between layers, the state is [tokens, hidden].

FusedMatMul's transBatch reads [n, heads, width] in place as [heads, n, width], so the cache is
never copied. The query heads that share a key head are folded into the rows: a query is
[tokens * group, kv_heads, width], and the scores are [kv_heads, tokens * group, keys].
"""

from abc import ABC, abstractmethod

import numpy as np
from packed_parts import Attention, FeedForward, Floats, Linear, Norm, Rotary, Stack
from packed_writer import Writer

PRODUCT = "com.microsoft.FusedMatMul"


def joined(parts: list[Linear]) -> Linear:
    """One product with the outputs of all. In every family, all have a bias or none has."""
    weight = np.concatenate([part.weight.reshape(-1, part.weight.shape[-1]) for part in parts])
    biases = [part.bias.ravel() for part in parts if part.bias is not None]
    return Linear(weight, np.concatenate(biases) if biases else None)


def by_group(array: Floats, attention: Attention, before: int = 1) -> Floats:
    """Reorders the heads from [kv_head, group] to [group, kv_head], after `before` rows."""
    heads = array.reshape(before, attention.kv_heads, attention.group, -1)
    return heads.swapaxes(1, 2).reshape(array.shape)


class Layers(ABC):
    """What does not depend on how attention is masked, or on what the stack reads."""

    def __init__(self, writer: Writer, stack: Stack) -> None:
        self.writer = writer
        self.stack = stack
        self.multiply_adds = 0

    @abstractmethod
    def attention(self, body: Attention, state: str) -> tuple[str, Linear]:
        """Gives the heads' outputs side by side, and the layer that reads them."""

    def through_blocks(self, state: str) -> str:
        writer, stack, read = self.writer, self.stack, state
        for block in stack.blocks:
            read = read if block.is_parallel else state
            body, normed = block.body, self.norm(block.norm_input, read)
            inner, last = (
                self.attention(body, normed)
                if isinstance(body, Attention)
                else self.feed_forward(body, normed)
            )
            change = self.norm(block.norm_output, self.linear(last, inner))
            state = self.norm(block.norm_sum, writer.op("Add", state, change))
        return state

    def linear(self, layer: Linear, state: str, stored: str | None = None) -> str:
        writer = self.writer
        self.multiply_adds += layer.weight.size
        weight = stored or writer.weight(layer.weight.reshape(-1, layer.weight.shape[-1]))
        bias = [] if layer.bias is None else [writer.weight(layer.bias.ravel())]
        return writer.op("Gemm", state, weight, *bias, transB=1)

    def norm(self, norm: Norm | None, state: str) -> str:
        if norm is None:
            return state
        arrays = [array for array in (norm.weight, norm.bias) if array is not None]
        weights = [self.writer.constant(array, "float32") for array in arrays]
        return self.writer.op(norm.operator, state, *weights, epsilon=float(norm.epsilon))

    def capped(self, value: str, cap: float | None) -> str:
        if cap is None:
            return value
        return self.writer.times(self.writer.op("Tanh", self.writer.times(value, 1 / cap)), cap)

    def feed_forward(self, body: FeedForward, state: str) -> tuple[str, Linear]:
        operator, attributes = body.activation
        inner = self.writer.op(operator, self.linear(body.up, state), **attributes)
        if body.multiplier:
            inner = self.writer.op("Mul", inner, self.linear(body.multiplier, state))
        return inner, body.down

    def metadata(self) -> dict[str, int]:
        attention = sum(each.heads * each.width for each in self.stack.attentions())
        return {"format": 1, "weights": self.multiply_adds, "attention": attention}


class TokenLayers(Layers):
    def __init__(self, writer: Writer, stack: Stack) -> None:
        super().__init__(writer, stack)
        self.table = writer.weight(stack.table)
        self.never_empty = [writer.input("input_ids", "int64", ["tokens"])]
        writer.input("position_ids", "int64", ["tokens"])

    @abstractmethod
    def attend(self, attention: Attention, state: str) -> str:
        """Gives [kv_heads, tokens * group, width]."""

    def guarded_ids(self) -> str:
        """With no rows, transBatch divides by zero and kills the process. This fails before it."""
        writer = self.writer
        counts = [writer.op("Shape", name, end=1) for name in self.never_empty]
        is_empty = writer.op("Equal", writer.op("Min", *counts), writer.constant(0))
        zero = writer.op("Gather", writer.constant([0]), writer.op("Cast", is_empty, to=7))
        writer.graph.node[-1].name = f"Each of {', '.join(self.never_empty)} needs a row"
        return writer.op("Add", "input_ids", zero)

    def run(self) -> str:
        """Everything before the last norm."""
        writer, stack = self.writer, self.stack
        state = writer.times(writer.op("Gather", self.table, self.guarded_ids()), stack.table_scale)
        if stack.positions is not None:
            positions = writer.op("Gather", writer.weight(stack.positions), "position_ids")
            state = writer.op("Add", state, positions)
        return self.through_blocks(self.norm(stack.first_norm, state))

    def attention(self, body: Attention, state: str) -> tuple[str, Linear]:
        rows = self.writer.op("Transpose", self.attend(body, state), perm=[1, 0, 2])
        weight = body.output.weight
        output = Linear(by_group(weight, body, len(weight)), body.output.bias)
        return self.writer.reshape(rows, -1, body.heads * body.width), output

    def project(self, attention: Attention, state: str) -> tuple[str, str, str]:
        """The queries, keys and values of this run's tokens."""
        writer, own = self.writer, attention.query
        heads, kv_heads, width = attention.heads, attention.kv_heads, attention.width
        bias = None if own.bias is None else by_group(own.bias, attention)
        parts = [Linear(by_group(own.weight, attention), bias), attention.key, attention.value]
        fused = writer.reshape(self.linear(joined(parts), state), -1, heads + 2 * kv_heads, width)
        sizes = writer.constant([heads, kv_heads, kv_heads])
        query, key, value = writer.ops(3, "Split", fused, sizes, axis=1)
        query = self.rotated(self.norm(attention.query_norm, query), attention.rotary, heads)
        key = self.rotated(self.norm(attention.key_norm, key), attention.rotary, kv_heads)
        if attention.group > 1:
            query = writer.reshape(query, -1, kv_heads, width)
        return query, key, value

    def rotated(self, value: str, rotary: Rotary | None, heads: int) -> str:
        """To the operator, a token is a batch's row and its heads are the positions."""
        if rotary is None:
            return value
        writer = self.writer
        positions = writer.reshape(writer.op("Cast", "position_ids", to=1), -1, 1, 1)
        angles = writer.op("Mul", positions, writer.constant(rotary.frequencies, "float32"))
        waves = [writer.times(writer.op(wave, angles), rotary.scale) for wave in ("Cos", "Sin")]
        return writer.op(
            "RotaryEmbedding",
            value,
            *(writer.op("Expand", wave, writer.constant([1, heads, 1])) for wave in waves),
            num_heads=1,
            rotary_embedding_dim=2 * len(rotary.frequencies),
            interleaved=int(rotary.interleaved),
        )

    def scores(self, attention: Attention, query: str, keys: str) -> str:
        scale = float(attention.scale)
        return self.writer.op(
            PRODUCT, query, keys, alpha=scale, transB=1, transBatchA=1, transBatchB=1
        )

    def shares(self, attention: Attention, scores: str, mask: str) -> str:
        masked = self.writer.op("Add", self.capped(scores, attention.cap), mask)
        return self.writer.op("Softmax", masked)

    def mixed(self, shares: str, values: str) -> str:
        return self.writer.op(PRODUCT, shares, values, transBatchB=1)

    def additive(self, is_seen: str) -> str:
        seen, hidden = (self.writer.constant(value, "float32") for value in (0, -np.inf))
        return self.writer.op("Where", is_seen, seen, hidden)

    def bias_at(self, table: Floats, rows: str) -> str:
        """Gives [heads, tokens, keys]. The row -1 hides its key."""
        hidden = np.full((1, table.shape[1]), -np.inf)
        stored = self.writer.constant(np.concatenate([table, hidden]), "float32")
        return self.writer.op("Transpose", self.writer.op("Gather", stored, rows), perm=[2, 0, 1])
