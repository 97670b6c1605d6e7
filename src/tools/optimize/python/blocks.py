"""Weights in blocks of 8 or 4 bits, each block with a scale of its own."""

from typing import Any

import numpy as np
from model_graph import Floats, Model, Product
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]

BLOCK = 32


def in_blocks(rows: Floats, bits: int) -> tuple[Bytes, Floats]:
    """Gives [rows, blocks, bytes] and [rows, blocks]. Zero is the middle of the range."""
    middle = 2 ** (bits - 1)
    blocks = np.pad(rows, [(0, 0), (0, -rows.shape[1] % BLOCK)]).reshape(len(rows), -1, BLOCK)
    # The range has one more step below zero, so the largest weight goes there, whatever its sign.
    scales = np.take_along_axis(blocks, np.abs(blocks).argmax(2)[..., None], 2) / -middle
    steps = np.rint(blocks / np.where(scales == 0, 1, scales)).clip(-middle, middle - 1)
    codes = (steps + middle).astype(np.uint8)
    return codes if bits == 8 else codes[..., 0::2] | codes[..., 1::2] << 4, scales[..., 0]


def block_product(model: Model, product: Product, bits: int) -> None:
    weight = model.weight(product)
    if not np.isfinite(weight).all():
        return
    codes, scales = in_blocks(weight.T, bits)
    result = model.op(
        "com.microsoft.MatMulNBits",
        product.input,
        model.constant(codes, "uint8"),
        model.constant(scales),
        K=weight.shape[0],
        N=weight.shape[1],
        bits=bits,
        block_size=BLOCK,
        # The input is rounded to 8 bits too, within each block of each row.
        accuracy_level=4,
    )
    if product.bias:
        model.op("Add", result, product.bias)
    model.replace(product.node)


def block_tables(model: Model) -> None:
    """A table is only looked up, so fewer bits than 8 would cost accuracy and gain no speed."""
    stored: dict[str, Any] = {}
    for node, table in model.tables():
        if table.dims[1] % BLOCK:
            continue
        if table.name not in stored:
            values = model.values(table)
            if not np.isfinite(values).all():
                continue
            codes, scales = in_blocks(values, 8)
            stored[table.name] = (
                model.constant(codes.reshape(values.shape), "uint8"),
                model.constant(scales),
            )
        data, scale = stored[table.name]
        model.op(
            "com.microsoft.GatherBlockQuantized",
            data,
            node.input[1],
            scale,
            bits=8,
            block_size=BLOCK,
        )
        model.replace(node)
