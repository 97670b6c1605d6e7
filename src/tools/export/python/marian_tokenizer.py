"""Writes the files from which the worker tokenizes as MarianTokenizer, which runs only in Python.

Marian splits a text with the source language's SentencePiece model, and then looks each piece up
in vocab.json, which serves both languages. No model of the tokenizers library does just that. So
tokenizer.json has the ids and the decoding, and the worker splits by SOURCE_FILE.
"""

import base64
import json
import re
from pathlib import Path
from typing import Any

SOURCE_FILE = "source_spm.json"
SPACE = "▁"
# So low that a piece of the target language alone is the last resort.
TARGET_SCORE = -1000.0
# While decoding, these stand for the ends of an added token, and for a piece that has no text.
EDGE, SILENT = "\uffff", "\ufffe"
# What Python's `strip` takes.
BLANK = rf"\s\x1c-\x1f{SILENT}"


def is_marian(tokenizer: Any) -> bool:
    return type(tokenizer).__name__ == "MarianTokenizer"


def model_of(processor: Any) -> Any:
    from transformers.utils import sentencepiece_model_pb2_new

    schema: Any = sentencepiece_model_pb2_new
    return schema.ModelProto.FromString(processor.serialized_model_proto())


def check_marian(tokenizer: Any) -> None:
    """Refuses by name what the worker would not do as Python does."""
    source, target = model_of(tokenizer.spm_source), model_of(tokenizer.spm_target)
    trainer, normalizer = source.trainer_spec, source.normalizer_spec
    added = tokenizer.added_tokens_decoder.values()
    ids = tokenizer.encoder.values()
    found = {
        "separate_vocabs": tokenizer.separate_vocabs,
        "sp_model_kwargs": tokenizer.sp_model_kwargs,
        "a source.spm that is no unigram model": trainer.model_type != trainer.UNIGRAM,
        "user_defined_symbols": any(each.type == each.USER_DEFINED for each in source.pieces),
        "byte_fallback": trainer.byte_fallback or target.trainer_spec.byte_fallback,
        "treat_whitespace_as_suffix": trainer.treat_whitespace_as_suffix,
        "add_dummy_prefix off": not normalizer.add_dummy_prefix,
        "remove_extra_whitespaces off": not normalizer.remove_extra_whitespaces,
        "escape_whitespaces off": not normalizer.escape_whitespaces,
        "denormalization rules": target.denormalizer_spec.precompiled_charsmap,
        "an added token with lstrip, rstrip or single_word": any(
            token.lstrip or token.rstrip or token.single_word for token in added
        ),
        "two pieces of one id in vocab.json": len(set(ids)) < len(ids),
    }
    if names := [name for name, is_so in found.items() if is_so]:
        raise ValueError(f"MarianTokenizer is not supported with {', or with '.join(names)}.")


def save_marian(tokenizer: Any, out: Path) -> None:
    source = model_of(tokenizer.spm_source)
    scores = {each.piece: each.score for each in source.pieces if each.type == each.NORMAL}
    charsmap = source.normalizer_spec.precompiled_charsmap
    definition_of(tokenizer, scores, charsmap).save(str(out / "tokenizer.json"), pretty=False)
    content = {
        "version": 1,
        "charsmap": base64.b64encode(charsmap).decode(),
        "pieces": list(scores),
        "scores": list(scores.values()),
    }
    (out / SOURCE_FILE).write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")


def definition_of(tokenizer: Any, scores: dict[str, float], charsmap: bytes) -> Any:
    """By itself it splits ordinary text rightly too: no language code, and no rare character."""
    import tokenizers
    from tokenizers import models, normalizers, pre_tokenizers, processors

    added = tokenizer.added_tokens_decoder
    named = {**tokenizer.decoder, **{index: token.content for index, token in added.items()}}
    pieces = [named.get(index, f"{EDGE}{index}") for index in range(max(named) + 1)]
    scored = [(piece, scores.get(piece, TARGET_SCORE)) for piece in pieces]
    backend = tokenizers.Tokenizer(models.Unigram(scored, tokenizer.unk_token_id))
    backend.normalizer = normalizers.Sequence(
        [
            *([normalizers.Precompiled(charsmap)] if charsmap else []),
            normalizers.Replace(tokenizers.Regex(r"\A +| +\z| (?= )"), ""),
        ]
    )
    backend.pre_tokenizer = pre_tokenizers.Metaspace()
    end = tokenizer.eos_token
    backend.post_processor = processors.TemplateProcessing(
        ["$A", end], ["$A", "$B", end], [(end, tokenizer.eos_token_id)]
    )
    backend.decoder = decoder_of(tokenizer)
    backend.add_tokens(list(added.values()))
    return backend


def decoder_of(tokenizer: Any) -> Any:
    """The pieces are joined and stripped. An added token stands between spaces."""
    from tokenizers import Regex, decoders

    def whole(token: str, content: str) -> Any:
        return decoders.Replace(Regex(rf"\A{re.escape(token)}\z"), content)

    added = set(tokenizer.added_tokens_encoder)
    target = model_of(tokenizer.spm_target)
    silent = {each.piece for each in target.pieces if each.type == each.CONTROL} - added
    apart = added - set(tokenizer.all_special_tokens)
    return decoders.Sequence(
        [
            # The ids that vocab.json skips.
            decoders.Replace(Regex(rf"\A{EDGE}\d+\z"), ""),
            *(whole(token, SILENT) for token in sorted(silent & set(tokenizer.encoder))),
            *(whole(token, EDGE + token + EDGE) for token in sorted(apart)),
            decoders.Replace(SPACE, " "),
            decoders.Fuse(),
            # Python keeps the space after an added token, even if only blanks follow it.
            decoders.Replace(Regex(rf"(?<![{BLANK}{EDGE}])[{BLANK}]+\z|{EDGE}\z"), ""),
            decoders.Replace(Regex(rf"\A[{BLANK}{EDGE}]+"), ""),
            decoders.Replace(Regex(f"[{BLANK}]*{EDGE}[{BLANK}{EDGE}]*"), " "),
            decoders.Replace(SILENT, ""),
        ]
    )
