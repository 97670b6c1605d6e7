"""Reads the small modules that the families share. One of an unknown class is not guessed at."""

from typing import Any

import torch
from packed_parts import Floats, Linear, Norm, NotUnderstood, Rotary

TANH_GELU: tuple[str, dict[str, Any]] = ("com.microsoft.FastGelu", {})
SILU = ("com.microsoft.QuickGelu", {"alpha": 1.0})
ACTIVATIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "AccurateGELUActivation": TANH_GELU,
    "FastGELUActivation": TANH_GELU,
    "GELUActivation": ("com.microsoft.Gelu", {}),
    "GELUTanh": TANH_GELU,
    "NewGELUActivation": TANH_GELU,
    "QuickGELUActivation": ("com.microsoft.QuickGelu", {"alpha": 1.702}),
    "ReLU": ("Relu", {}),
    "SiLU": SILU,
    "SiLUActivation": SILU,
}
PLAIN_RMS_NORMS = {
    "LlamaRMSNorm",
    "MistralRMSNorm",
    "MT5LayerNorm",
    "Qwen2RMSNorm",
    "Qwen3RMSNorm",
    "T5LayerNorm",
}
# Their weight is the difference from 1.
GEMMA_NORMS = {"GemmaRMSNorm", "Gemma2RMSNorm", "Gemma3RMSNorm"}
FIXED_ROPES = {"default", "linear", "llama3", "yarn"}


def floats(tensor: Any) -> Floats:
    if tensor.dtype != torch.float32:
        raise NotUnderstood(f"it has weights of type {tensor.dtype}")
    array: Floats = tensor.detach().numpy()
    return array


def linear(module: Any) -> Linear:
    name = type(module).__name__
    if name not in ("Linear", "Conv1D"):
        raise NotUnderstood(f"it has a layer of class {name}")
    weight = floats(module.weight)
    bias = None if module.bias is None else floats(module.bias)
    return Linear(weight.T if name == "Conv1D" else weight, bias)


def norm(module: Any) -> Norm:
    name, weight = type(module).__name__, floats(module.weight)
    if name == "LayerNorm":
        return Norm("LayerNormalization", module.eps, weight, floats(module.bias))
    if name in PLAIN_RMS_NORMS:
        return Norm("RMSNormalization", module.variance_epsilon, weight)
    if name in GEMMA_NORMS:
        return Norm("RMSNormalization", module.eps, floats(1 + module.weight))
    raise NotUnderstood(f"it has a norm of class {name}")


def optional_norm(parent: Any, name: str) -> Norm | None:
    return norm(getattr(parent, name)) if hasattr(parent, name) else None


def activation(module: Any) -> tuple[str, dict[str, Any]]:
    name = type(module).__name__
    if name not in ACTIVATIONS:
        raise NotUnderstood(f"its activation is {name}")
    return ACTIVATIONS[name]


def rotary(module: Any) -> Rotary | None:
    """Some kinds change their frequencies once a text passes a length. No text is served beyond
    max_position_embeddings, so they are fixed if that length is no less."""
    kind, limit = module.rope_type, module.config.max_position_embeddings
    original = getattr(module.config, "original_max_position_embeddings", limit)
    if not (kind in FIXED_ROPES or kind == "dynamic" or (kind == "longrope" and original >= limit)):
        raise NotUnderstood(f"its rotary scaling, {kind}, changes with the text's length")
    frequencies = tuple(module.original_inv_freq.float().tolist())
    return Rotary(frequencies, float(module.attention_scaling)) if frequencies else None
