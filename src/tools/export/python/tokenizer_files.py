"""Loads a checkpoint's tokenizer, or the one that --tokenizer names."""

import json
import tempfile
from pathlib import Path
from typing import Any

from marian_tokenizer import check_marian, is_marian, save_marian

VOCABULARIES = [
    "tokenizer.json",
    "vocab.txt",
    "vocab.json",
    "spiece.model",
    "spm.model",
    "sentencepiece.bpe.model",
    "tokenizer.model",
]
SETTINGS = ["tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "merges.txt"]
# A lone tokenizer.json does not say which of its tokens plays which part.
USUAL_TOKENS = {
    "pad_token": ["[PAD]", "<pad>"],
    "unk_token": ["[UNK]", "<unk>"],
    "mask_token": ["[MASK]", "<mask>"],
    "eos_token": ["</s>", "<|endoftext|>"],
}
FLAG = "name one with --tokenizer (a folder, a file or a hub id)"


def has_tokenizer(folder: Path) -> bool:
    return any((folder / name).exists() for name in VOCABULARIES)


def load_tokenizer(folder: Path, given: str | None = None, config: Any = None) -> Any:
    """`config` is the model's, which names the tokenizer's class where nothing else does."""
    home = Path(given) if given else folder
    if not has_tokenizer(home):
        raise ValueError(f"A text model needs its tokenizer, and this checkpoint has none; {FLAG}.")
    tokenizer = open_tokenizer(home, config, is_own=not given)
    if is_marian(tokenizer):
        check_marian(tokenizer)
    elif not tokenizer.is_fast:
        kind = f"the model type {config.model_type}" if config else "this model"
        raise ValueError(
            f"{type(tokenizer).__name__}, the tokenizer of {kind}, is not supported, since it runs "
            f"only in Python; export takes one that has a tokenizer.json, so {FLAG}."
        )
    size = getattr(config, "vocab_size", None)
    if given and size and tokenizer.vocab_size > size:
        raise ValueError(
            f"--tokenizer has {tokenizer.vocab_size} tokens, and the model knows only {size}."
        )
    return tokenizer


def save_tokenizer(tokenizer: Any, out: Path) -> None:
    """With the files that the worker reads."""
    tokenizer.save_pretrained(out)
    if is_marian(tokenizer):
        save_marian(tokenizer, out)


def open_tokenizer(home: Path, config: Any, is_own: bool) -> Any:
    import transformers

    def read(name: str) -> dict[str, Any]:
        path = home / name
        return json.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}

    automatic: Any = transformers.AutoTokenizer
    settings = read("tokenizer_config.json")
    options: dict[str, Any] = {}
    has_definition = (home / "tokenizer.json").exists()
    is_bare_vocabulary = (home / "vocab.txt").exists() and not has_definition and not settings
    # Transformers would lower-case the text for any bare vocabulary.
    if is_bare_vocabulary:
        words = (home / "vocab.txt").read_text(encoding="utf-8-sig").split()
        options["do_lower_case"] = not any("A" <= word[0] <= "Z" for word in words)
    names_class = "tokenizer_class" in settings or "model_type" in read("config.json")
    if is_own or (names_class and (settings or not has_definition)):
        return automatic.from_pretrained(home, trust_remote_code=False, **options)
    if has_definition:
        return from_definition(home, config, settings)
    if config is not None:
        return automatic.from_pretrained(home, config=config, **options)
    if (home / "vocab.txt").exists():
        return transformers.BertTokenizerFast.from_pretrained(home, **options)
    raise ValueError("--tokenizer needs a tokenizer.json, or a config that names its class.")


def from_definition(home: Path, config: Any, settings: dict[str, Any]) -> Any:
    """As tokenizer.json defines it. A model's own class would lay its defaults over that."""
    import transformers

    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(home)
    vocabulary = tokenizer.get_vocab()
    for role, usual in USUAL_TOKENS.items():
        if getattr(tokenizer, role) is None:
            setattr(tokenizer, role, next((name for name in usual if name in vocabulary), None))
    takes_types = config is None or getattr(config, "type_vocab_size", 0) > 1
    if "model_input_names" not in settings and not takes_types:
        tokenizer.model_input_names = ["input_ids", "attention_mask"]
    tokenizer.init_kwargs["model_input_names"] = tokenizer.model_input_names
    return tokenizer


def with_tokenizer(folder: Path, tokenizer: Any) -> Path:
    """A folder of links to the checkpoint's files, with this tokenizer in the place of its own."""
    # The exporter's own folder is removed when the export ends.
    joined = Path(tempfile.mkdtemp(dir=Path(__file__).parent))
    tokenizer.save_pretrained(joined)
    for path in folder.iterdir():
        if path.name not in VOCABULARIES + SETTINGS and not (joined / path.name).exists():
            (joined / path.name).symlink_to(path.resolve())
    return joined
