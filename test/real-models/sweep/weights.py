"""Seeded weights with which a tiny model's answer depends on its input."""

import numpy as np
import torch
from torch import nn


def seed_weights(model, seed, gain):
    """Far larger than the usual ones, with which every input gets much the same answer."""
    rng = np.random.default_rng(seed)
    tables = {id(part.weight) for part in model.modules() if isinstance(part, nn.Embedding)}
    for name, weights in sorted(model.named_parameters()):
        if weights.dim() > 1:
            is_table = id(weights) in tables or name.endswith(("_tokens", "_embeddings"))
            deviation = 1 if is_table else gain / weights[0].numel() ** 0.5
            values = rng.normal(0, deviation, weights.shape)
        elif name.endswith("weight"):
            values = rng.uniform(0.8, 1.2, weights.shape)
        else:
            continue
        weights.data = torch.tensor(values, dtype=torch.float32)
    return model.eval().requires_grad_(False)


def settle_batch_norms(model, run):
    """Gives each the statistics of real input, as training would. A deep model needs that."""
    norms = [part for part in model.modules() if isinstance(part, nn.modules.batchnorm._BatchNorm)]

    def measure(norm, inputs):
        values = inputs[0].transpose(0, 1).flatten(1)
        norm.running_mean = values.mean(1)
        # The floor keeps a channel that hardly varies from magnifying rounding errors.
        norm.running_var = values.var(1) + 0.3 * values.square().mean()

    hooks = [norm.register_forward_pre_hook(measure) for norm in norms]
    run()
    for hook in hooks:
        hook.remove()


def spread_scores(model, run, width, spread=1.5):
    """Scales and centres the layer that gives `width` scores, so that any class can win."""
    layers = [
        part
        for name, part in model.named_modules()
        if isinstance(part, nn.Linear | nn.Conv2d)
        and len(part.weight) == width
        and "bbox" not in name
    ]
    for layer in layers:
        seen = []
        with layer.register_forward_hook(lambda _, __, output, seen=seen: seen.append(output)):
            run()
        if not seen or layer.bias is None:
            continue
        axis = 1 if isinstance(layer, nn.Conv2d) else -1
        scores = torch.cat([output.movedim(axis, -1).reshape(-1, width) for output in seen])
        scale = spread / scores.std(0).mean()
        layer.bias.data = (layer.bias - scores.mean(0)) * scale
        layer.weight.data *= scale
