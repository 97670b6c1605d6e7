"""Writes Whisper: the packed decoder, an encoder that hears, and the graph of its features."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from packed_families import plain_mlp, projections
from packed_graph import write_decoder, write_source
from packed_layers import Layers
from packed_modules import floats, linear, norm
from packed_parts import Attention, Block, Generator, Linear, NotUnderstood, Stack
from packed_writer import Writer

FEATURES_FILE = "speech_features.onnx"
GELU = "com.microsoft.Gelu"


def whisper_stack(stack: Any, table: Any) -> Stack:
    blocks = []
    for layer in stack.layers:
        for name in ("self_attn", "encoder_attn"):
            if own := getattr(layer, name, None):
                query, key, value, output = projections(own, own.out_proj)
                key = Linear(key.weight, np.zeros(len(key.weight), np.float32))
                attention = Attention(query, key, value, output, own.head_dim, own.scaling)
                attention.is_cross = name == "encoder_attn"
                blocks.append(Block(attention, norm(getattr(layer, f"{name}_layer_norm"))))
        mlp = plain_mlp(layer.activation_fn, layer.fc1, layer.fc2)
        blocks.append(Block(mlp, norm(layer.final_layer_norm)))
    positions = floats(stack.embed_positions.weight)
    return Stack(floats(table), blocks, positions=positions, last_norm=norm(stack.layer_norm))


class SpeechEncoder(Layers):
    """It reads one whole window, so its attention needs no mask, and the fused operator suits."""

    def embedded(self, module: Any) -> str:
        writer = self.writer
        frames, width = 2 * module.max_source_positions, module.conv2.out_channels
        state = writer.input("features", "float32", [frames, module.num_mel_bins])
        state = writer.reshape(writer.op("Transpose", state), 1, -1, frames)
        for layer in (module.conv1, module.conv2):
            weights = (writer.weight(floats(array)) for array in (layer.weight, layer.bias))
            state = writer.op("Conv", state, *weights, pads=[1, 1], strides=layer.stride)
            state = writer.op(GELU, state)
        state = writer.op("Transpose", writer.reshape(state, width, -1))
        return writer.op("Add", state, writer.weight(floats(module.embed_positions.weight)))

    def attention(self, body: Attention, state: str) -> tuple[str, Linear]:
        writer, size = self.writer, body.heads * body.width
        parts = (self.linear(part, state) for part in (body.query, body.key, body.value))
        mixed = writer.op(
            "com.microsoft.MultiHeadAttention",
            *(writer.reshape(part, 1, -1, size) for part in parts),
            num_heads=body.heads,
            scale=float(body.scale),
        )
        return writer.reshape(mixed, -1, size), body.output


def write_features(extractor: Any, path: Path) -> None:
    """From samples to the logarithms of their frames' mel bands. The transform is a convolution."""
    width, writer = extractor.n_fft, Writer(None)
    steps = np.arange(width)
    angles = 2 * np.pi * np.outer(np.arange(width // 2 + 1), steps) / width
    hann = 0.5 - 0.5 * np.cos(2 * np.pi * steps / width)
    waves = (np.concatenate([np.cos(angles), np.sin(angles)]) * hann)[:, None]
    samples = writer.reshape(writer.input("samples", "float32", ["samples"]), 1, 1, -1)
    strides = [extractor.hop_length]
    parts = writer.op("Conv", samples, writer.constant(waves, "float32"), strides=strides)
    powers = writer.reshape(writer.op("Mul", parts, parts), len(waves), -1)
    filters = writer.constant(np.tile(extractor.mel_filters, (2, 1)), "float32")
    bands = writer.op("Gemm", powers, filters, transA=1)
    logs = writer.op("Log", writer.op("Max", bands, writer.constant(1e-10, "float32")))
    writer.output("log_mel", ["frames", extractor.feature_size], writer.times(logs, 1 / np.log(10)))
    writer.save(path, None)


def export_whisper(model: Any, folder: Path, out: Path, wish: str | None) -> None:
    """`wish` is the value of --graph."""
    from transformers import WhisperFeatureExtractor
    from transformers.models.whisper.tokenization_whisper import LANGUAGES, TO_LANGUAGE_CODE

    if wish == "optimum":
        raise ValueError("A speech model has only the packed graph. Leave out --graph.")
    if not (folder / "preprocessor_config.json").exists():
        raise ValueError("A speech model needs its preprocessor_config.json, and this has none.")
    base = model.model
    table = base.decoder.embed_tokens.weight
    try:
        hearing = whisper_stack(base.encoder, table)
        generator = Generator(whisper_stack(base.decoder, table), linear(model.proj_out), hearing)
    except NotUnderstood as reason:
        raise ValueError(f"This speech model is not supported, since {reason}.") from reason
    write_decoder(model, generator, out)
    with open(out / "encoder_model.onnx_data", "wb") as data:
        encoder = SpeechEncoder(Writer(data), hearing)
        state = encoder.through_blocks(encoder.embedded(base.encoder))
        write_source(encoder, state, generator.decoder.attentions(cross=True))
        encoder.writer.save(out / "encoder_model.onnx", encoder.metadata())

    extractor = WhisperFeatureExtractor.from_pretrained(folder)
    extractor.save_pretrained(out)
    write_features(extractor, out / FEATURES_FILE)
    names = {name: code for code, name in LANGUAGES.items()} | TO_LANGUAGE_CODE
    (out / "language_names.json").write_text(json.dumps(names, indent=2))
