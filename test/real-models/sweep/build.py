"""Builds checkpoints of models.yaml: FOLDER TASK/TYPE...

FOLDER/TASK/TYPE gets `checkpoint`, and `cases.json` with some requests and Python's answers.
"""

import copy
import json
import sys
import traceback
import warnings
import zlib
from pathlib import Path

import torch
import transformers
import yaml
from answers import ASKED_FOR, CONTEXT, TEXTS, paint, picture_answers, text_cases
from speech import build_speech, speech_cases
from vocabularies import make_tokenizer
from weights import seed_weights, settle_batch_norms, spread_scores

POSITIONS = 96
SMALL = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "intermediate_size": 48,
}
CLASSES = ["ant", "bee", "cat", "dog", "eel"]
ENTITIES = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
SHAPES = [(211, 140), (97, 160), (50, 41)]
# These are there to be refused, and no pipeline of the task takes them.
NO_ANSWERS = {"clip", "layoutlm", "esm"}
REWRITING = {"text2text-generation", *ASKED_FOR}


def make_config(task, entry, **values):
    config_class = getattr(transformers, entry["class"]).config_class
    usual = config_class() if config_class is not transformers.UperNetConfig else None
    small = {key: size for key, size in SMALL.items() if type(getattr(usual, key, None)) is int}
    settings = {**values, **entry.get("sizes", {}), **entry.get("config", {})}
    if "hidden_sizes" in settings or "depths" in settings or "d_model" in settings:
        small = {}
    if "backbone_config" in settings:
        settings["backbone_config"] = transformers.AutoConfig.for_model(
            **settings["backbone_config"]
        )
    if task.endswith(("classification", "detection", "segmentation")):
        labels = ENTITIES if task == "token-classification" else CLASSES
        settings["id2label"] = dict(enumerate(labels[: settings.pop("num_labels", None)]))
    return config_class(**{**small, **settings})


def make_model(entry, config, folder, gain):
    seed = zlib.crc32(folder.parent.name.encode()) + entry.get("seed", 0)
    torch.manual_seed(seed)
    return seed_weights(getattr(transformers, entry["class"])(config), seed, gain)


def update_json(path, values):
    path.write_text(json.dumps({**json.loads(path.read_text()), **values}, indent=2))


def build_text(task, entry, folder):
    config_class = getattr(transformers, entry["class"]).config_class
    generates = task == "text-generation" or task in REWRITING
    tokenizer = make_tokenizer(
        entry["vocabulary"], config_class, folder, POSITIONS if generates else 64
    )
    roles = ["pad", "bos", "eos"]
    values = {f"{role}_token_id": getattr(tokenizer, f"{role}_token_id") for role in roles}
    values |= {"vocab_size": len(tokenizer), "max_position_embeddings": POSITIONS}
    if generates:
        # With tied weights, a random model repeats its last token.
        values["tie_word_embeddings"] = False
    if task in REWRITING:
        starts_at_end = entry["vocabulary"] == "bytes-roberta"
        values["decoder_start_token_id"] = values[
            "eos_token_id" if starts_at_end else "pad_token_id"
        ]
    model = make_model(entry, make_config(task, entry, **values), folder, gain=1.5)

    # Transformers would save a table that the two halves share under one name, and then miss it.
    if task in REWRITING and folder.parent.name not in NO_ANSWERS:
        for half in (model.get_encoder(), model.get_decoder()):
            half.embed_tokens = copy.deepcopy(half.embed_tokens)

    def run():
        for text in [*TEXTS, CONTEXT]:
            model(**tokenizer(text, truncation=True, return_tensors="pt"))

    if task.endswith(("classification", "answering")) and folder.parent.name not in NO_ANSWERS:
        spread_scores(model, run, model.config.num_labels)
    if "generation" in entry:
        model.generation_config.update(**entry["generation"])
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    if "pooling" in entry:
        add_sentence_modules(entry, folder)
    update_json(folder / "tokenizer_config.json", entry.get("tokenizer", {}))


def add_sentence_modules(entry, folder):
    from sentence_transformers import SentenceTransformer, models

    encoder = models.Transformer(str(folder), **entry.get("sentence", {}))
    width = encoder.get_word_embedding_dimension()
    modules = [encoder, models.Pooling(width, **entry["pooling"])]
    if "dense" in entry:
        modules.append(models.Dense(width, **entry["dense"]))
    SentenceTransformer(modules=modules, device="cpu").save(str(folder), create_model_card=False)
    update_json(folder / "config_sentence_transformers.json", entry.get("encode", {}))


def build_pictures(task, entry, folder):
    options = dict(entry["processor"])
    if "class" in options:
        processor = getattr(transformers, options.pop("class"))(**options)
        processor.save_pretrained(folder)
        config = make_config(task, entry)
    else:
        processor = transformers.TimmWrapperImageProcessor(options)
        config = make_config(task, entry, pretrained_cfg=options)
    model = make_model(entry, config, folder, gain=1.2)
    pictures = [paint(100 + seed, (120, 90)) for seed in range(12)]
    pixels = processor(pictures, return_tensors="pt")["pixel_values"]

    def run():
        model(pixel_values=pixels)

    settle_batch_norms(model, run)
    # All but RT-DETR have one more class, for nothing.
    for width in {config.num_labels, config.num_labels + (task == "object-detection")}:
        spread_scores(model, run, width, 2 if task == "object-detection" else 1)
    model.save_pretrained(folder)


def build(task, entry, home):
    folder = home / "checkpoint"
    folder.mkdir(parents=True)
    if task == "automatic-speech-recognition":
        build_speech(entry, folder)
        return [{"body": body, "answer": answer} for body, answer in speech_cases(folder)]
    if "vocabulary" in entry:
        build_text(task, entry, folder)
        cases = [] if home.name in NO_ANSWERS else text_cases(task, folder)
        return [{"body": body, "answer": answer} for body, answer in cases]
    build_pictures(task, entry, folder)
    pictures = [paint(seed, size) for seed, size in enumerate(SHAPES)]
    for index, picture in enumerate(pictures):
        picture.save(home / f"{index}.png")
    answers = picture_answers(task, folder, pictures)
    return [{"file": f"{index}.png", "answer": answer} for index, answer in enumerate(answers)]


def main(out, *names):
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    torch.set_grad_enabled(False)
    entries = yaml.safe_load(Path(__file__).with_name("models.yaml").read_text())
    for name in names:
        task, model_type = name.split("/")
        home = Path(out, name)
        # One that cannot be built fails its own test, and no other.
        try:
            cases = build(task, entries[task][model_type], home)
            text = json.dumps(cases, allow_nan=False, default=lambda value: value.tolist())
            (home / "cases.json").write_text(text)
        except Exception:
            (home / "error.txt").write_text(traceback.format_exc())


if __name__ == "__main__":
    main(*sys.argv[1:])
    print("null")
