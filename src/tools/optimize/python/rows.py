"""8-bit products with a scale for each row of the input, and one for each output's weights.

No row's rounding depends on another row. Calibration only moves difficulty between the input and
the weights, by steps that cancel exactly, so an input that is unlike the samples is never clipped.
"""

from dataclasses import dataclass

import numpy as np
from calibration import Channels
from model_graph import Floats, Model, Product

TINY = 1e-20
TURNED_TOGETHER = 32


@dataclass
class Rounded:
    """An input as `(input - centre) / widths`, turned if `turn` is set, in 8 bits."""

    codes: str
    peaks: str
    centre: Floats | None
    widths: Floats
    turn: Floats | None


def hadamard(size: int) -> Floats:
    matrix = np.ones((1, 1))
    while len(matrix) < size:
        matrix = np.block([[matrix, matrix], [matrix, -matrix]])
    return np.asarray(matrix / np.sqrt(size), np.float32)


def floored(sizes: Floats, share: float) -> Floats:
    return np.maximum(sizes, share * float(np.median(sizes)) + TINY)


def round_input(
    model: Model, readers: list[Product], channels: Channels | None, turns: bool
) -> Rounded:
    value, weights = readers[0].input, [model.weight(reader) for reader in readers]
    count = len(weights[0])
    centre, widths, turn = None, np.ones(count, np.float32), None
    if channels:
        power = np.sqrt(channels.mean_fourth)
        if turns:
            centre, power = channels.mean, np.maximum(channels.mean_square - channels.mean**2, 0)
            value = model.op("Sub", value, model.constant(centre))
        # A loud channel is made quieter, and its weights larger, until both are as hard to round.
        joined = np.concatenate(weights, axis=1)
        shares = np.sqrt(((joined**2 / np.maximum((joined**2).mean(0), TINY)) ** 2).mean(1))
        widths = (floored(power, 0.25) ** 0.25 / floored(shares, 0.01) ** 0.25).astype(np.float32)
        widths /= np.median(widths)
        value = model.op("Mul", value, model.constant(1 / widths))
    if turns and count % TURNED_TOGETHER == 0:
        # This spreads a spike over its neighbours, and the weights are turned to match.
        turn = hadamard(TURNED_TOGETHER)
        groups = model.op("Reshape", value, model.constant([-1, TURNED_TOGETHER], "int64"))
        turned = model.op("MatMul", groups, model.constant(turn))
        value = model.op("Reshape", turned, model.op("Shape", value))

    lowest = model.op("Neg", model.reduce("ReduceMin", value))
    peaks = model.op("Max", model.reduce("ReduceMax", value), lowest, model.constant(TINY))
    unit = model.op("Mul", value, model.op("Reciprocal", peaks))
    codes = model.op("QuantizeLinear", unit, model.constant(1 / 127), model.constant(128, "uint8"))
    return Rounded(codes, peaks, centre, widths, turn)


def multiply(model: Model, product: Product, rounded: Rounded) -> str:
    original = model.weight(product)
    weight = original * rounded.widths[:, None]
    if rounded.turn is not None:
        weight = (weight.T.reshape(-1, TURNED_TOGETHER) @ rounded.turn).reshape(weight.T.shape).T
    # Without VNNI, two neighbouring products are added in 16 bits, and saturate if their weights
    # add up to more than 128. Rounding adds at most 1.
    even = np.pad(weight, [(0, len(weight) % 2), (0, 0)])
    largest = np.maximum(np.abs(weight).max(0), np.abs(even[0::2] + even[1::2]).max(0))
    scales = np.maximum(largest / 127, TINY)
    result = model.op(
        "com.microsoft.MatMulIntegerToFloat",
        rounded.codes,
        model.constant(np.rint(weight / scales), "int8"),
        model.constant(1 / 127),
        model.constant(scales),
        model.constant(128, "uint8"),
    )
    result = model.op("Mul", result, rounded.peaks)
    if rounded.centre is not None:
        result = model.op("Add", result, model.constant(rounded.centre @ original))
    return model.op("Add", result, product.bias) if product.bias else result


def by_input(model: Model) -> list[list[Product]]:
    """The products that read one value are rounded together. Inside a branch, each is by itself."""
    groups: dict[tuple[str, int], list[Product]] = {}
    for product in model.products():
        if np.isfinite(model.weight(product)).all():
            key = (product.input, id(product.node) if product.is_nested else 0)
            groups.setdefault(key, []).append(product)
    return list(groups.values())


def row_products(model: Model, stats: dict[str, Channels], turns: bool, spared: set[str]) -> None:
    for readers in by_input(model):
        if readers[0].input in spared:
            continue
        rounded = round_input(model, readers, stats.get(readers[0].input), turns)
        for product in readers:
            multiply(model, product, rounded)
            model.replace(product.node)
