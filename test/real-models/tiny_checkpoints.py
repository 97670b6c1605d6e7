"""Writes tiny seeded checkpoints, each in its own folder: FOLDER NAME..."""

import string
import sys
from pathlib import Path

import torch
import transformers as tf

WORDS = "the a is of and to in was day that ferry joy new york once upon time who end yes"
LETTERS = string.ascii_lowercase + string.digits
TOKENS = [
    *["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"],
    *dict.fromkeys([*WORDS.split(), *LETTERS, *string.punctuation]),
    *(f"##{letter}" for letter in LETTERS),
]
SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
BERT = {**SIZES, "intermediate_size": 64, "vocab_size": len(TOKENS), "max_position_embeddings": 64}
VIT = {**SIZES, "intermediate_size": 64, "patch_size": 8}
LABELS = {"id2label": {0: "O", 1: "B-PLACE", 2: "I-PLACE"}}
HALVES = {
    f"{half}_{name}": size
    for half in ("encoder", "decoder")
    for name, size in {"layers": 2, "attention_heads": 4, "ffn_dim": 64}.items()
}
ENDS = {"vocab_size": len(TOKENS), "pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}


def words(folder):
    (folder / "vocab.txt").write_text("\n".join(TOKENS))
    return tf.BertTokenizerFast(str(folder / "vocab.txt"))


def generator_words(folder):
    inputs = ["input_ids", "attention_mask"]
    backend = words(folder).backend_tokenizer
    (folder / "vocab.txt").unlink()
    return tf.PreTrainedTokenizerFast(
        tokenizer_object=backend, pad_token="[PAD]", model_input_names=inputs
    )


def detr():
    backbone = tf.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1])
    own = {"use_timm_backbone": False, "use_pretrained_backbone": False, "backbone": None}
    sizes = {"d_model": 32, "num_queries": 6, "num_labels": 7, "init_std": 0.1}
    return tf.DetrForObjectDetection(
        tf.DetrConfig(backbone_config=backbone, **own, **sizes, **HALVES)
    )


def bart():
    ids = {**ENDS, "decoder_start_token_id": 3, "forced_eos_token_id": 3}
    sizes = {"d_model": 32, "max_position_embeddings": 64, "init_std": 0.2}
    model = tf.BartForConditionalGeneration(tf.BartConfig(**sizes, **HALVES, **ids))
    model.generation_config.update(num_beams=4, no_repeat_ngram_size=3)
    return model


MODELS = {
    "classifier": (
        lambda: tf.BertForSequenceClassification(tf.BertConfig(**BERT, **LABELS)),
        words,
    ),
    "tagger": (lambda: tf.BertForTokenClassification(tf.BertConfig(**BERT, **LABELS)), words),
    "filler": (lambda: tf.BertForMaskedLM(tf.BertConfig(**BERT)), words),
    "answerer": (lambda: tf.BertForQuestionAnswering(tf.BertConfig(**BERT)), words),
    "embedder": (lambda: tf.BertModel(tf.BertConfig(**BERT)), words),
    # With its usual, small weights, a wrong cache hardly changes the tokens.
    "generator": (
        lambda: tf.GPT2LMHeadModel(
            tf.GPT2Config(n_embd=32, n_layer=2, n_head=4, n_positions=64, **ENDS)
        ),
        generator_words,
    ),
    "rewriter": (bart, generator_words),
    "labeller": (
        lambda: tf.ViTForImageClassification(tf.ViTConfig(**VIT, image_size=32, num_labels=7)),
        lambda _: tf.ViTImageProcessor(size={"height": 32, "width": 32}),
    ),
    "detector": (detr, lambda _: tf.DetrImageProcessor(size={"height": 64, "width": 64})),
    "segmenter": (
        lambda: tf.SegformerForSemanticSegmentation(
            tf.SegformerConfig(
                depths=[1] * 4, hidden_sizes=[8, 16, 40, 32], decoder_hidden_size=16, num_labels=4
            )
        ),
        lambda _: tf.SegformerImageProcessor(size={"height": 64, "width": 64}),
    ),
}


# Tracing keeps only the branch that its one shape takes.
BRANCHING = """
import torch

class Model(torch.nn.Embedding):
    def __init__(self):
        super().__init__(50, 4)

    def forward(self, ids):
        return torch.embedding(self.weight, ids).mean(1) * (2 if ids.shape[1] > 6 else 1)
"""

root = Path(sys.argv[1])
for name in sys.argv[2:]:
    torch.manual_seed(0)
    folder = root / name
    folder.mkdir()
    if name == "module":
        table = torch.nn.Embedding(50, 4)
        torch.jit.script(table).save(folder / "script.pt")
        torch.save(table.state_dict(), folder / "weights.pth")
        (folder / "branching.py").write_text(BRANCHING)
        continue
    make, reader = MODELS[name]
    make().save_pretrained(folder)
    reader(folder).save_pretrained(folder)
print("null")
