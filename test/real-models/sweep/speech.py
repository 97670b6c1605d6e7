"""A tiny Whisper, whose window is two seconds, and the sounds that it is given."""

import base64
import io
import wave

import numpy as np
import tokenizers
import transformers
from tokenizers import pre_tokenizers
from weights import seed_weights

RATE, WINDOW = 16_000, 2
LANGUAGES = ["<|en|>", "<|de|>", "<|fr|>"]
MARKS = ["translate", "transcribe", "startoflm", "startofprev", "nospeech", "notimestamps"]
SIZES = {
    "d_model": 16,
    "num_mel_bins": 20,
    "max_source_positions": 50 * WINDOW,
    "max_target_positions": 48,
    **dict.fromkeys(["encoder_layers", "decoder_layers"], 2),
    **dict.fromkeys(["encoder_attention_heads", "decoder_attention_heads"], 2),
    **dict.fromkeys(["encoder_ffn_dim", "decoder_ffn_dim"], 24),
}
CASES = [
    (1, 0.7, {"num_beams": 1}),
    (2, 1.6, {}),
    (3, 1.9, {"return_timestamps": True, "num_beams": 1}),
    (4, 5.3, {"return_timestamps": True, "num_beams": 2}),
]


def sound(seed, seconds):
    """Notes of a tenth of a second over a little noise, as 16-bit samples."""
    rng, count = np.random.default_rng(seed), round(seconds * RATE)
    pitches = np.repeat(rng.uniform(100, 5000, count // 1600 + 1), 1600)[:count]
    values = 9000 * np.sin(2 * np.pi * np.cumsum(pitches) / RATE) + rng.normal(0, 30, count)
    return values.astype("<i2")


def wav_of(samples):
    with wave.open(file := io.BytesIO(), "wb") as writer:
        writer.setparams((1, 2, RATE, 0, "NONE", ""))
        writer.writeframes(samples.tobytes())
    return file.getvalue()


def build_speech(entry, folder):
    # Only ASCII, so that any tokens spell a text.
    letters = [letter for letter in sorted(pre_tokenizers.ByteLevel.alphabet()) if letter.isascii()]
    pieces = [*letters, "Ġ", "<|endoftext|>"]
    backend = tokenizers.ByteLevelBPETokenizer({piece: at for at, piece in enumerate(pieces)}, [])
    special = ["<|startoftranscript|>", *LANGUAGES, *(f"<|{mark}|>" for mark in MARKS)]
    backend.add_special_tokens([pieces[-1], *special])
    tokenizer = transformers.WhisperTokenizerFast(
        tokenizer_object=backend._tokenizer, additional_special_tokens=special
    )
    ids = {token: backend.token_to_id(token) for token in special}
    end, mark = len(pieces) - 1, ids["<|notimestamps|>"]
    tokens = {f"{role}_token_id": end for role in ("pad", "bos", "eos")}
    tokens["decoder_start_token_id"] = ids["<|startoftranscript|>"]
    config = transformers.WhisperConfig(
        vocab_size=mark + 2 + SIZES["max_source_positions"],
        begin_suppress_tokens=None,
        tie_word_embeddings=False,
        **SIZES,
        **tokens,
    )
    model = transformers.WhisperForConditionalGeneration(config)
    seed_weights(model, entry.get("seed", 0), gain=3)
    # Times would otherwise crowd the words out.
    model.proj_out.weight.data[mark + 1 :] *= 0.75
    steering = {
        "lang_to_id": {token: ids[token] for token in LANGUAGES},
        "task_to_id": {task: ids[f"<|{task}|>"] for task in MARKS[:2]},
        "forced_decoder_ids": [[1, None], [2, ids["<|transcribe|>"]]],
    }
    own = entry.get("generation", {})
    model.generation_config = transformers.GenerationConfig(
        **{
            **(steering if own.get("is_multilingual", True) else {}),
            "no_timestamps_token_id": mark,
            "max_initial_timestamp_index": 10,
            "suppress_tokens": [1, 2, *(id for id in ids.values() if id != mark)],
            "begin_suppress_tokens": [end - 1, end],
            "max_length": SIZES["max_target_positions"],
            **tokens,
            **own,
        }
    )
    extractor = transformers.WhisperFeatureExtractor(SIZES["num_mel_bins"], chunk_length=WINDOW)
    for part in (model, tokenizer, extractor):
        part.save_pretrained(folder)


def speech_cases(folder):
    run = transformers.pipeline("automatic-speech-recognition", str(folder), device="cpu")
    for seed, seconds, parameters in CASES:
        samples = sound(seed, seconds)
        body = {"inputs": base64.b64encode(wav_of(samples)).decode(), "parameters": parameters}
        yield body, run(samples.astype(np.float32) / 2**15, **parameters)
