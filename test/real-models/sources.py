"""Writes tiny sources of each kind into a folder, and prints Python's answers for them: FOLDER."""

import json
import sys
from pathlib import Path

import timm
import torch
import transformers
from PIL import Image
from torch import nn

sys.path.insert(0, str(Path(__file__).parent / "sweep"))
from vocabularies import make_tokenizer  # noqa: E402
from weights import seed_weights  # noqa: E402

HOME = Path(sys.argv[1])
PICTURE = Path(__file__).parent.parent / "fixtures/images/small.png"
TEXTS = ["The house on the river", "Who is at the ferry in time, and was Zoe?"]
CLASS = """
import torch

class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.head = torch.nn.Embedding(200, 8), torch.nn.Linear(8, 32)

    def forward(self, tokens, mask):
        return self.head((self.table(tokens) * mask[..., None]).sum(1) / mask.sum(1, keepdim=True))
"""


def folder(name):
    (HOME / name).mkdir(parents=True)
    return HOME / name


def by_label(scores):
    return {entry["label"]: entry["score"] for entry in scores}


def text_models():
    tokenizer = make_tokenizer("word-piece", transformers.BertConfig, HOME, 64)
    tokenizer.save_pretrained(folder("words"))
    tokenizer.backend_tokenizer.save(str(HOME / "lone.json"))
    config = transformers.BertConfig(len(tokenizer), 16, 1, 2, 16, num_labels=3)
    bert = seed_weights(transformers.BertForSequenceClassification(config), 0, 1.5)
    bert.save_pretrained(folder("no-tokenizer"))
    run = transformers.pipeline("text-classification", bert, tokenizer=tokenizer, device="cpu")
    answers = {"bert": [by_label(run(text, top_k=None)) for text in TEXTS]}

    bert.config.torchscript, bert.config.return_dict = True, False
    sample = tokenizer(TEXTS[0], return_tensors="pt")
    traced = torch.jit.trace(bert, (sample.input_ids, sample.attention_mask))
    traced.save(folder("traced") / "bert.pt")

    names = {}
    exec(CLASS, names)
    bag = names["Model"]()
    (folder("bag") / "model.py").write_text(CLASS)
    torch.save(bag.state_dict(), HOME / "bag/weights.pth")
    encodings = [tokenizer(text, return_tensors="pt") for text in TEXTS]
    return {**answers, "bag": [bag(one.input_ids, one.attention_mask)[0] for one in encodings]}


def picture_models():
    body = nn.Sequential(nn.Conv2d(3, 16, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten())
    pixels = torch.rand(1, 3, 8, 8)
    torch.jit.trace(body, pixels).save(HOME / "embedder.pt")
    torch.jit.trace(nn.Sequential(body, nn.Linear(16, 3)), pixels).save(HOME / "classifier.pt")
    answers = {"embedder": {"pixels": pixels, "vector": body(pixels)}}

    # As timm itself saves them: with no names, a thousand classes are ImageNet's.
    for name, labels in {"timm-own": ["bare", "part", "full"], "timm-imagenet": None}.items():
        model = timm.create_model("test_resnet", **({"num_classes": len(labels)} if labels else {}))
        seed_weights(model, 1, 1.2).fc.weight.data *= 1 if labels else 3
        described = {"label_names": labels} if labels else {}
        timm.models._hub.save_for_hf(model, folder(name), described, safe_serialization=True)
        if labels:
            # The pipeline cannot load the model_args that timm now saves.
            steps = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
            scores = model(steps(Image.open(PICTURE).convert("RGB"))[None])[0].softmax(0)
            answers[name] = dict(zip(labels, scores, strict=True))
        else:
            # The configs on the hub are older than that.
            config = json.loads((HOME / name / "config.json").read_text())
            (HOME / name / "config.json").write_text(json.dumps({**config, "model_args": None}))
            run = transformers.pipeline("image-classification", str(HOME / name), device="cpu")
            answers[name] = by_label(run(Image.open(PICTURE)))
    return answers


torch.manual_seed(0)
torch.set_grad_enabled(False)
answers = {"texts": TEXTS, **text_models(), **picture_models()}
print(json.dumps(answers, default=lambda value: value.tolist()))
