"""Writes the packed graph for settings that the fixtures lack, and says how each fared.

Usage: packed_variants.py <folder>. Each checkpoint is left there, under its case's name.
"""

import json
import sys
from pathlib import Path

import torch

sys.dont_write_bytecode = True
# Ahead of this folder, which has a checkpoints.py too.
sys.path.insert(0, str(Path(__file__).parents[1] / "fixtures/recipes"))
from packed_checkpoints import (  # noqa: E402
    NotUnderstood,
    export_packed,
    logit_difference,
    tiny_model,
)

LONG = {"rope_type": "longrope", "short_factor": [1, 2, 3, 4], "long_factor": [5, 6, 7, 8]}
GELUS = ["gelu_accurate", "gelu_fast", "gelu_python", "gelu_python_tanh", "quick_gelu"]
CASES = {
    **{name: ("gpt2", {"activation_function": name}) for name in GELUS},
    "unscaled": ("gpt2", {"scale_attn_weights": False, "reorder_and_upcast_attn": True}),
    "default attention": ("gpt2", {"scale_attn_weights": False, "_attn_implementation": None}),
    "uncapped": ("gemma2", {"_attn_implementation": None}),
    "gemma 3 cap": ("gemma3_text", {"attn_logit_softcapping": 1, "_attn_implementation": "eager"}),
    "no window": ("mistral", {"sliding_window": None}),
    "dynamic": ("llama", {"rope_scaling": {"rope_type": "dynamic", "factor": 2.0}}),
    "short longrope": ("llama", {"rope_scaling": {**LONG, "factor": 4.0}}),
    "sequential": ("gpt_neox", {"use_parallel_residual": False, "attention_bias": False}),
    "odd rotary width": ("gpt_neox", {"rotary_pct": 0.4}),
    "eight heads": ("codegen", {"hidden_size": 48, "n_head": 8}),
    "tied": ("qwen3", {}),
    "gated silu": ("t5", {"feed_forward_proj": "gated-silu", "relative_attention_num_buckets": 8}),
    "scaled table": ("bart", {"scale_embedding": True}),
    "two tables": ("marian", {"share_encoder_decoder_embeddings": False}),
    "mish": ("gpt2", {"activation_function": "mish"}),
    "cross": ("gpt2", {"add_cross_attention": True}),
    "longrope": ("llama", {"rope_scaling": LONG, "original_max_position_embeddings": 32}),
    "stray window": ("llama", {"sliding_window": 8}),
    "bidirectional": ("gemma3_text", {"use_bidirectional_attention": True}),
}


def outcome(folder, kind, changes):
    model, out = tiny_model(kind, 0, folder, **changes), folder.with_suffix(".packed")
    out.mkdir()
    try:
        export_packed(model, out)
    except NotUnderstood as reason:
        assert not any(out.iterdir())
        return str(reason)
    return logit_difference(model, out)


torch.set_num_threads(1)
print(json.dumps({name: outcome(Path(sys.argv[1], name), *case) for name, case in CASES.items()}))
