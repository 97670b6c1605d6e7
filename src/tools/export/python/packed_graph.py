"""Writes a generator as the packed graph, which docs/reference/generator-graph.md describes."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from packed_families import FAMILIES, describe
from packed_layers import Layers, TokenLayers, joined
from packed_parts import Attention, Generator, NotUnderstood, Stack
from packed_writer import Writer

SIDES = ("key", "value")
# How many logits share an entry of block_maxima.
BLOCK = 64


class Decoder(TokenLayers):
    def __init__(self, writer: Writer, generator: Generator) -> None:
        super().__init__(writer, generator.decoder)
        self.generator = generator
        self.new_cache: list[str] = []
        writer.input("distances", "int32", ["tokens", "keys"])
        writer.input("wanted", "int64", ["wanted"])
        self.caches = iter(self.declare("cache", "cached", self.stack.attentions()))
        self.sources = iter(self.declare("source", "source", self.stack.attentions(cross=True)))
        self.never_empty.append("cache.0.key")
        if generator.encoder:
            self.never_empty.append("source.0.key")
            writer.input("source_mask", "float32", ["tokens", "source"])

    def declare(self, name: str, length: str, attentions: list[Attention]) -> list[list[str]]:
        return [
            [
                self.writer.input(
                    f"{name}.{layer}.{side}", "float32", [length, each.kv_heads, each.width]
                )
                for side in SIDES
            ]
            for layer, each in enumerate(attentions)
        ]

    def write(self) -> None:
        writer, generator, head = self.writer, self.generator, self.generator.head
        state = self.norm(self.stack.last_norm, writer.op("Gather", self.run(), "wanted"))
        is_tied = np.may_share_memory(head.weight, self.stack.table)
        stored = writer.alias(self.table) if is_tied else None
        logits = self.linear(head, writer.times(state, generator.head_scale), stored)
        logits = self.capped(logits, generator.logit_cap)
        writer.output("logits", ["wanted", len(head.weight)], logits)
        self.sum_up(logits, len(head.weight))

        first = self.stack.attentions()[0]
        count, size = len(self.new_cache), first.kv_heads * first.width
        stacked = writer.reshape(writer.op("Concat", *self.new_cache, axis=0), count, -1, size)
        writer.output("new_cache", [count, "tokens", size], stacked)

    def sum_up(self, logits: str, size: int) -> None:
        """What a search needs of a whole row, which the runtime reads faster than JavaScript."""
        writer, blocks, padded = self.writer, -(-size // BLOCK), logits

        def highest(value: str, axis: int) -> str:
            return writer.op("ReduceMax", value, writer.constant([axis]), keepdims=0)

        if size % BLOCK:
            pads = writer.constant([0, 0, 0, -size % BLOCK])
            padded = writer.op("Pad", logits, pads, writer.constant(-np.inf, "float32"))
        maxima = highest(writer.reshape(padded, -1, blocks, BLOCK), 2)
        writer.output("block_maxima", ["wanted", blocks], maxima)
        # ONNX Runtime's ReduceLogSumExp is not vectorized.
        totals = writer.op("Sub", highest(maxima, 1), highest(writer.op("LogSoftmax", logits), 1))
        writer.output("log_totals", ["wanted"], totals)

    def attend(self, attention: Attention, state: str) -> str:
        writer = self.writer
        if attention.is_cross:
            keys, values = next(self.sources)
            query = self.linear(attention.query, state)
            query = writer.reshape(query, -1, attention.heads, attention.width)
            shares = self.shares(attention, self.scores(attention, query, keys), "source_mask")
            return self.mixed(shares, values)

        keys, values = next(self.caches)
        query, new_keys, new_values = self.project(attention, state)
        self.new_cache += [new_keys, new_values]
        scores = [self.scores(attention, query, part) for part in (keys, new_keys)]
        shares = self.shares(attention, writer.op("Concat", *scores, axis=2), self.mask(attention))
        counts = [writer.op("Shape", name, end=1) for name in ("cache.0.key", "input_ids")]
        old, new = writer.ops(2, "Split", shares, writer.op("Concat", *counts, axis=0), axis=2)
        return writer.op("Add", self.mixed(old, values), self.mixed(new, new_values))

    def mask(self, attention: Attention) -> str:
        writer, bias = self.writer, self.stack.relative_bias
        if bias is not None:
            reach = len(bias) // 2
            rows = writer.op("Min", "distances", writer.constant(reach, "int32"))
            return self.bias_at(bias[reach:], rows)
        is_seen = writer.op("Greater", "distances", writer.constant(-1, "int32"))
        if attention.window is not None:
            window = writer.constant(min(attention.window, 2**31 - 1), "int32")
            is_seen = writer.op("And", is_seen, writer.op("Less", "distances", window))
        mask = self.additive(is_seen)
        if attention.group == 1:
            return mask
        copies = writer.op("Unsqueeze", mask, writer.constant([1]))
        copies = writer.op("Expand", copies, writer.constant([1, attention.group, 1]))
        return writer.op("Flatten", copies, axis=2)


class Encoder(TokenLayers):
    def __init__(self, writer: Writer, stack: Stack, readers: list[Attention]) -> None:
        super().__init__(writer, stack)
        self.readers = readers
        writer.input("text_ids", "int64", ["tokens"])

    def write(self) -> None:
        write_source(self, self.run(), self.readers)

    def attend(self, attention: Attention, state: str) -> str:
        query, keys, values = self.project(attention, state)
        scores = self.scores(attention, query, keys)
        return self.mixed(self.shares(attention, scores, self.mask()), values)

    def mask(self) -> str:
        writer, bias = self.writer, self.stack.relative_bias
        is_seen = writer.op("Equal", writer.reshape("text_ids", -1, 1), "text_ids")
        if bias is None:
            return self.additive(is_seen)
        reach = len(bias) // 2
        queries = writer.op("Add", writer.reshape("position_ids", -1, 1), writer.constant(reach))
        rows = writer.op("Sub", queries, "position_ids")
        rows = writer.op("Clip", rows, writer.constant(0), writer.constant(2 * reach))
        return self.bias_at(bias, writer.op("Where", is_seen, rows, writer.constant(-1)))


def write_source(encoder: Layers, state: str, readers: list[Attention]) -> None:
    """An encoder's output: the keys and values of each of the decoder's layers."""
    writer, first = encoder.writer, readers[0]
    parts = [part for reader in readers for part in (reader.key, reader.value)]
    count, size = len(parts), first.heads * first.width
    source = encoder.linear(joined(parts), encoder.norm(encoder.stack.last_norm, state))
    source = writer.op("Transpose", writer.reshape(source, -1, count, size), perm=[1, 0, 2])
    writer.output("source", [count, "tokens", size], source)


def write_decoder(model: Any, generator: Generator, out: Path) -> None:
    with open(out / "model.onnx_data", "wb") as data:
        decoder = Decoder(Writer(data), generator)
        decoder.write()
        decoder.writer.save(out / "model.onnx", decoder.metadata())
    # Not save_pretrained, which refuses some settings that `generate` takes.
    model.config.to_json_file(out / "config.json")
    model.generation_config.to_json_file(out / "generation_config.json")


def export_packed(model: Any, out: Path) -> None:
    """Raises NotUnderstood before it has written anything."""
    generator = describe(model)
    write_decoder(model, generator, out)
    if generator.encoder:
        with open(out / "encoder_model.onnx_data", "wb") as data:
            readers = generator.decoder.attentions(cross=True)
            encoder = Encoder(Writer(data), generator.encoder, readers)
            encoder.write()
            encoder.writer.save(out / "encoder_model.onnx", encoder.metadata())


def try_packed(model: Any, out: Path, wish: str | None) -> bool:
    """Whether it was written. `wish` is the value of --graph."""
    if wish == "optimum" or (wish is None and type(model).__name__ not in FAMILIES):
        return False
    try:
        export_packed(model, out)
    except NotUnderstood as reason:
        complaint = f"model cannot have the packed graph, since {reason}"
        if wish == "packed":
            raise ValueError(f"This {complaint}. Use --graph optimum.") from reason
        print(f"warning: this {complaint}. It gets Optimum's, which is slower.", file=sys.stderr)
        return False
    return True
