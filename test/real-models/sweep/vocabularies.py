"""Tiny tokenizers of each usual kind, in the class that Transformers has for a model type."""

import json
import string
from pathlib import Path

import sentencepiece
import tokenizers
import transformers
from tokenizers import decoders, models, normalizers, pre_tokenizers, processors
from transformers.models.auto.tokenization_auto import TOKENIZER_MAPPING

WORDS = "the The in on to is and of a house river ferry time at was who Who".split()  # noqa: SIM905
CHARACTERS = [*string.ascii_letters, *".,:?!'éÉüñ東京"]
BERT = {"pad": "[PAD]", "unk": "[UNK]", "cls": "[CLS]", "sep": "[SEP]", "mask": "[MASK]"}
ROBERTA = {"bos": "<s>", "pad": "<pad>", "eos": "</s>", "unk": "<unk>", "mask": "<mask>"}
ROBERTA |= {"cls": "<s>", "sep": "</s>"}
END = dict.fromkeys(["eos", "bos", "unk", "pad"], "<|endoftext|>")
BERT_LAYOUT = ("[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1")
ROBERTA_LAYOUT = ("<s> $A </s>", "<s> $A </s> </s> $B </s>")


def numbered(tokens):
    return {token: index for index, token in enumerate(dict.fromkeys(tokens))}


def merges_for(mark):
    words = [mark + word for word in WORDS]
    return list(dict.fromkeys((w[:end], w[end]) for w in words for end in range(1, len(w))))


def word_piece(special):
    pieces = [*special.values(), *WORDS, *CHARACTERS, *(f"##{piece}" for piece in CHARACTERS)]
    backend = tokenizers.Tokenizer(models.WordPiece(numbered(pieces), unk_token=special["unk"]))
    backend.normalizer = normalizers.BertNormalizer(lowercase=False)
    backend.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    backend.decoder = decoders.WordPiece()
    return backend


def byte_level(special):
    merges = merges_for("Ġ")
    pieces = [
        *special.values(),
        *map("".join, merges),
        *sorted(pre_tokenizers.ByteLevel.alphabet()),
    ]
    return tokenizers.ByteLevelBPETokenizer(numbered(pieces), merges, trim_offsets=True)._tokenizer


def unigram(special):
    pieces = numbered([*special.values(), "▁", *CHARACTERS, *(f"▁{word}" for word in WORDS)])
    scored = [(piece, -1.0) for piece in pieces]
    backend = tokenizers.Tokenizer(models.Unigram(scored, unk_id=pieces[special["unk"]]))
    backend.normalizer = normalizers.NFKC()
    backend.pre_tokenizer = pre_tokenizers.Metaspace()
    backend.decoder = decoders.Metaspace()
    return backend


def llama(special):
    merges = merges_for("▁")
    pieces = numbered([*special.values(), "▁", *map("".join, merges), *CHARACTERS])
    backend = tokenizers.Tokenizer(models.BPE(pieces, merges, unk_token="<unk>", fuse_unk=True))
    backend.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    backend.decoder = decoders.Sequence(
        [decoders.Replace("▁", " "), decoders.Fuse(), decoders.Strip(" ", left=1)]
    )
    return backend


KINDS = {
    "word-piece": (word_piece, BERT, BERT_LAYOUT),
    "word-piece-roberta": (word_piece, ROBERTA, ROBERTA_LAYOUT),
    "bytes": (byte_level, END, None),
    "bytes-bert": (byte_level, BERT, BERT_LAYOUT),
    "bytes-roberta": (byte_level, ROBERTA, None),
    "unigram-bert": (unigram, BERT, BERT_LAYOUT),
    "unigram-roberta": (unigram, ROBERTA, ROBERTA_LAYOUT),
    "unigram-t5": (
        unigram,
        {"pad": "<pad>", "eos": "</s>", "unk": "<unk>"},
        ("$A </s>", "$A </s> $B </s>"),
    ),
    "llama": (llama, {"unk": "<unk>", "bos": "<s>", "eos": "</s>"}, ("<s> $A", "<s> $A <s> $B")),
}
# Without these a class would add a hundred tokens of its own.
FEWER_TOKENS = {"T5": {"extra_ids": 0}, "MT5": {"extra_ids": 0}, "Pegasus": {"offset": 2}}


def trained_pieces(path: Path, lines):
    with open(path, "wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(lines * 3),
            model_writer=file,
            vocab_size=100,
            hard_vocab_limit=False,
            character_coverage=1,
            minloglevel=2,
        )
    trained = sentencepiece.SentencePieceProcessor(model_file=str(path))
    return [trained.id_to_piece(index) for index in range(3, len(trained))]


def marian(folder: Path, length):
    """It has no fast class, but a SentencePiece model for each language and one list of ids."""
    files = [folder / name for name in ("source.spm", "target.spm", "vocab.json")]
    source = trained_pieces(files[0], [" ".join(WORDS), " ".join(CHARACTERS)])
    target = trained_pieces(files[1], ["Die Fähre ist ÜBER dem Fluß, und die Zeit ist um"])
    # As in the published models, some of the source's pieces have no id.
    pieces = ["</s>", "<unk>", "<pad>", *target, *(piece for piece in source if piece != "s")]
    files[2].write_text(json.dumps(numbered(pieces)))
    return transformers.MarianTokenizer(*map(str, files), model_max_length=length)


def make_tokenizer(kind, config_class, folder: Path, length):
    if kind == "marian":
        return marian(folder, length)
    if kind == "protein":
        letters = ["<cls>", "<pad>", "<eos>", "<unk>", *"LAGVSERTID", "<mask>"]
        (folder / "vocab.txt").write_text("\n".join(letters))
        return transformers.EsmTokenizer(folder / "vocab.txt")
    make, special, layout = KINDS[kind]
    backend = make(special)
    if layout:
        used = [(token, backend.token_to_id(token)) for token in dict.fromkeys(special.values())]
        backend.post_processor = processors.TemplateProcessing(*layout, special_tokens=used)
    elif special is ROBERTA:
        backend.post_processor = processors.RobertaProcessing(
            ("</s>", 2), ("<s>", 0), add_prefix_space=False
        )
    fast = TOKENIZER_MAPPING[config_class][1]
    # CLIP's own class takes no vocabulary but CLIP's.
    if fast is transformers.CLIPTokenizerFast:
        fast = transformers.GPT2TokenizerFast
    options = {f"{role}_token": token for role, token in special.items()}
    options |= FEWER_TOKENS.get(fast.__name__.removesuffix("TokenizerFast"), {})
    if make is word_piece:
        options["do_lower_case"] = False
    if fast is transformers.PreTrainedTokenizerFast:
        options["model_input_names"] = ["input_ids", "attention_mask"]
    return fast(tokenizer_object=backend, model_max_length=length, **options)
