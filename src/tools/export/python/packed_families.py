"""Describes each family's model as its `forward` computes it in Transformers."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from packed_modules import activation, floats, linear, norm, optional_norm, rotary
from packed_parts import (
    Attention,
    Block,
    FeedForward,
    Floats,
    Generator,
    Linear,
    NotUnderstood,
    Rotary,
    Stack,
)
from transformers import DynamicCache


def is_eager(config: Any, setting: str) -> bool:
    """Only eager attention reads some settings, and Transformers chooses SDPA where it can."""
    if config._attn_implementation == "eager":
        return True
    print(
        f"warning: {setting} has no effect in Transformers' default attention, nor in this "
        'export. To apply it, add "_attn_implementation": "eager" to config.json.',
        file=sys.stderr,
    )
    return False


def plain_mlp(act: Any, up: Any, down: Any) -> FeedForward:
    return FeedForward(activation(act), linear(up), linear(down))


def projections(module: Any, output: Any) -> tuple[Linear, Linear, Linear, Linear]:
    return linear(module.q_proj), linear(module.k_proj), linear(module.v_proj), linear(output)


def gpt2(model: Any) -> Generator:
    config, base = model.config, model.transformer
    unscaled = not config.scale_attn_weights and is_eager(config, "scale_attn_weights")
    by_layer = config.scale_attn_by_inverse_layer_idx and is_eager(
        config, "scale_attn_by_inverse_layer_idx"
    )
    blocks = []
    for index, layer in enumerate(base.h):
        own, mlp = layer.attn, layer.mlp
        query, key, value = (linear(own.c_attn).rows((3, -1), part) for part in range(3))
        scale = (1 if unscaled else own.head_dim**-0.5) / (index + 1 if by_layer else 1)
        attention = Attention(query, key, value, linear(own.c_proj), own.head_dim, scale)
        blocks += [
            Block(attention, norm(layer.ln_1)),
            Block(plain_mlp(mlp.act, mlp.c_fc, mlp.c_proj), norm(layer.ln_2)),
        ]
    return with_learned_positions(model, blocks)


def gpt_neo(model: Any) -> Generator:
    blocks = []
    for layer in model.transformer.h:
        own, mlp = layer.attn.attention, layer.mlp
        window = model.config.window_size if layer.attn.attention_type == "local" else None
        attention = Attention(*projections(own, own.out_proj), own.head_dim, 1.0, window=window)
        blocks += [
            Block(attention, norm(layer.ln_1)),
            Block(plain_mlp(mlp.act, mlp.c_fc, mlp.c_proj), norm(layer.ln_2)),
        ]
    return with_learned_positions(model, blocks)


def with_learned_positions(model: Any, blocks: list[Block]) -> Generator:
    base = model.transformer
    table, positions = floats(base.wte.weight), floats(base.wpe.weight)
    stack = Stack(table, blocks, positions=positions, last_norm=norm(base.ln_f))
    return Generator(stack, linear(model.lm_head))


def gpt_neox(model: Any) -> Generator:
    base, blocks = model.gpt_neox, []
    turns = rotary(base.rotary_emb)
    for layer in base.layers:
        own, mlp = layer.attention, layer.mlp
        fused, width = linear(own.query_key_value), own.head_size
        query, key, value = (fused.rows((-1, 3, width), np.s_[:, part]) for part in range(3))
        attention = Attention(query, key, value, linear(own.dense), width, own.scaling, turns)
        blocks += [
            Block(attention, norm(layer.input_layernorm)),
            Block(
                plain_mlp(mlp.act, mlp.dense_h_to_4h, mlp.dense_4h_to_h),
                norm(layer.post_attention_layernorm),
                is_parallel=layer.use_parallel_residual,
            ),
        ]
    stack = Stack(floats(base.embed_in.weight), blocks, last_norm=norm(base.final_layer_norm))
    return Generator(stack, linear(model.embed_out))


def codegen(model: Any) -> Generator:
    base, size, blocks = model.transformer, model.config.rotary_dim, []
    if not size:
        raise NotUnderstood("it has no rotary_dim")
    # The model keeps only the sines and cosines of these.
    frequencies = 1.0 / 10000 ** (torch.arange(0, size, 2) / size)
    turns = Rotary(tuple(frequencies.tolist()), interleaved=True)
    for layer in base.h:
        own, mlp = layer.attn, layer.mlp
        # Four shards, each with its values before its keys.
        fused, width = linear(own.qkv_proj), own.head_dim
        query, value, key = (fused.rows((4, 3, -1), np.s_[:, part]) for part in range(3))
        scale = 1 / float(own.scale_attn)
        attention = Attention(query, key, value, linear(own.out_proj), width, scale, turns)
        blocks += [
            Block(attention, norm(layer.ln_1)),
            Block(plain_mlp(mlp.act, mlp.fc_in, mlp.fc_out), norm(layer.ln_1), is_parallel=True),
        ]
    stack = Stack(floats(base.wte.weight), blocks, last_norm=norm(base.ln_f))
    return Generator(stack, linear(model.lm_head))


def llama(model: Any) -> Generator:
    """Mistral, Qwen and Gemma too, which add to it."""
    config, base, blocks = model.config, model.model, []
    kind = config.model_type
    if kind == "gemma3_text" and config.use_bidirectional_attention:
        raise NotUnderstood("its attention is bidirectional")
    # Gemma 3 has this setting too, and never applies it.
    cap = config.attn_logit_softcapping if kind == "gemma2" else None
    if cap is not None and not is_eager(config, "attn_logit_softcapping"):
        cap = None
    for layer in base.layers:
        own, mlp = layer.self_attn, layer.mlp
        is_local = getattr(own, "is_sliding", False)
        attention = Attention(
            *projections(own, own.o_proj),
            own.head_dim,
            own.scaling,
            rotary(base.rotary_emb_local if is_local else base.rotary_emb),
            window=getattr(config if kind == "mistral" else own, "sliding_window", None),
            cap=cap,
            query_norm=optional_norm(own, "q_norm"),
            key_norm=optional_norm(own, "k_norm"),
        )
        gated = plain_mlp(mlp.act_fn, mlp.gate_proj, mlp.down_proj)
        gated.multiplier = linear(mlp.up_proj)
        first, second = norm(layer.input_layernorm), norm(layer.post_attention_layernorm)
        if kind in ("gemma2", "gemma3_text"):
            around = norm(layer.pre_feedforward_layernorm), norm(layer.post_feedforward_layernorm)
            blocks += [Block(attention, first, second), Block(gated, *around)]
        else:
            blocks += [Block(attention, first), Block(gated, second)]
    scale = config.hidden_size**0.5 if kind.startswith("gemma") else 1.0
    stack = Stack(floats(base.embed_tokens.weight), blocks, scale, last_norm=norm(base.norm))
    logit_cap = config.final_logit_softcapping if kind in ("gemma2", "gemma3_text") else None
    return Generator(stack, linear(model.lm_head), logit_cap=logit_cap)


def t5(model: Any) -> Generator:
    scale = model.model_dim**-0.5 if model.config.tie_word_embeddings else 1.0
    return Generator(t5_stack(model.decoder), linear(model.lm_head), t5_stack(model.encoder), scale)


def t5_stack(stack: Any) -> Stack:
    blocks = [
        Block(t5_body(part), norm(part.layer_norm)) for block in stack.block for part in block.layer
    ]
    return Stack(
        floats(stack.embed_tokens.weight),
        blocks,
        last_norm=norm(stack.final_layer_norm),
        relative_bias=t5_bias(stack.block[0].layer[0].SelfAttention),
    )


def t5_body(part: Any) -> Attention | FeedForward:
    if hasattr(part, "DenseReluDense"):
        mlp = part.DenseReluDense
        if hasattr(mlp, "wi"):
            return plain_mlp(mlp.act, mlp.wi, mlp.wo)
        return FeedForward(activation(mlp.act), linear(mlp.wi_0), linear(mlp.wo), linear(mlp.wi_1))
    is_cross = hasattr(part, "EncDecAttention")
    own = part.EncDecAttention if is_cross else part.SelfAttention
    query, key, value, output = map(linear, (own.q, own.k, own.v, own.o))
    return Attention(query, key, value, output, own.key_value_proj_dim, 1.0, is_cross=is_cross)


def t5_bias(attention: Any) -> Floats:
    reach = attention.relative_attention_max_distance
    count = attention.relative_attention_num_buckets
    # Only then do all further distances share the last bucket.
    if reach <= count // (2 if attention.is_decoder else 4):
        raise NotUnderstood(f"relative_attention_max_distance is only {reach}")
    # Transformers counts from the query to the key.
    buckets = attention._relative_position_bucket(
        -torch.arange(-reach, reach + 1), not attention.is_decoder, count, reach
    )
    return floats(attention.relative_attention_bias.weight[buckets])


def bart(model: Any) -> Generator:
    """Marian too, which has no first norm, and whose positions have no offset."""
    head = Linear(linear(model.lm_head).weight, floats(model.final_logits_bias)[0])
    return Generator(bart_stack(model.model.decoder), head, bart_stack(model.model.encoder))


def bart_stack(stack: Any) -> Stack:
    blocks = []
    for layer in stack.layers:
        for name in ("self_attn", "encoder_attn"):
            if own := getattr(layer, name, None):
                attention = Attention(*projections(own, own.out_proj), own.head_dim, own.scaling)
                attention.is_cross = name == "encoder_attn"
                blocks.append(Block(attention, norm_sum=norm(getattr(layer, f"{name}_layer_norm"))))
        mlp = plain_mlp(layer.activation_fn, layer.fc1, layer.fc2)
        blocks.append(Block(mlp, norm_sum=norm(layer.final_layer_norm)))
    tokens, positions = stack.embed_tokens, stack.embed_positions
    return Stack(
        floats(tokens.weight),
        blocks,
        (stack if hasattr(stack, "embed_scale") else tokens).embed_scale,
        floats(positions.weight)[getattr(positions, "offset", 0) :],
        first_norm=optional_norm(stack, "layernorm_embedding"),
    )


FAMILIES: dict[str, Callable[[Any], Generator]] = {
    "BartForConditionalGeneration": bart,
    "CodeGenForCausalLM": codegen,
    "Gemma2ForCausalLM": llama,
    "Gemma3ForCausalLM": llama,
    "GemmaForCausalLM": llama,
    "GPT2LMHeadModel": gpt2,
    "GPTNeoForCausalLM": gpt_neo,
    "GPTNeoXForCausalLM": gpt_neox,
    "LlamaForCausalLM": llama,
    "MarianMTModel": bart,
    "MistralForCausalLM": llama,
    "MT5ForConditionalGeneration": t5,
    "Qwen2ForCausalLM": llama,
    "Qwen3ForCausalLM": llama,
    "T5ForConditionalGeneration": t5,
}


def describe(model: Any) -> Generator:
    """Raises NotUnderstood, with the reason, unless the description is exact."""
    config, name = model.config, type(model).__name__
    if name not in FAMILIES:
        raise NotUnderstood(f"it is a {name}")
    for setting in ("add_cross_attention", "pruned_heads", "quantization_config"):
        if getattr(config, setting, None):
            raise NotUnderstood(f"its config has {setting}")
    generator = FAMILIES[name](model)
    # Transformers' cache forgets by the config's window, even in a family that masks by none.
    kept: Any = DynamicCache(config=config).layers
    for attention, layer in zip(generator.decoder.attentions(), kept, strict=False):
        if layer.is_sliding and layer.sliding_window != attention.window:
            raise NotUnderstood("its cache has a sliding window that its attention has not")
    return generator
