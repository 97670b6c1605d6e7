"""Writes archives with torch-model-archiver into FOLDER/store: FOLDER NAME...

Requests go into FOLDER/samples/<name>, and others into FOLDER/unseen/<name>.
With MIGRATE=real, the generators have their real weights.
"""

import base64
import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
import torchvision
import transformers as tf
from digits_model import Net
from PIL import Image
from sklearn.datasets import load_digits, load_sample_images
from small_detector import SmallDetector

HERE, OUT = Path(__file__).parent, Path(sys.argv[1])
SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
TEXTS = [
    "A warm, funny and generous film.",
    "The plot drags and the jokes fall flat.",
    "I would watch it again tomorrow!",
    "Two hours that I will never get back.",
    "It isn't bad, but it's hardly good either.",
    "Ein schöner Tag am Meer",
    "  what a MESS.\n",
    "The cast is superb. " * 30,
]
DIGITS = load_digits()
PHOTOS = [Image.fromarray(values) for values in load_sample_images().images]


def file_of(picture, kind="PNG"):
    picture.save(file := io.BytesIO(), kind)
    return file.getvalue()


def digit(at, side=28):
    picture = Image.fromarray((DIGITS.images[at] * 15.9).astype("uint8"))
    return picture.resize((side, side), Image.BILINEAR)


def digit_files():
    return [file_of(digit(at, 20 + 5 * at).convert("RGB" if at % 3 else "L")) for at in range(12)]


def photo_files():
    boxes = [(0, 0, 640, 427), (100, 0, 400, 427), (200, 100, 500, 330), (0, 50, 333, 300)]
    return [file_of(photo.crop(box), "JPEG") for photo in PHOTOS for box in boxes]


def in_base64():
    return [{"picture": base64.b64encode(file).decode()} for file in digit_files()]


def digits_weights(folder):
    kept = OUT / "digits.pth"
    if not kept.exists():
        pictures = np.stack([np.asarray(digit(at)) for at in range(500)])[:, None]
        inputs = (torch.tensor(pictures) / 255 - 0.1307) / 0.3081
        model = Net()
        optimizer = torch.optim.Adam(model.parameters(), 0.01)
        for _ in range(40):
            optimizer.zero_grad()
            torch.nn.functional.nll_loss(
                model(inputs), torch.tensor(DIGITS.target[:500])
            ).backward()
            optimizer.step()
        torch.save(model.state_dict(), kept)
    return shutil.copy(kept, folder)


def digits(folder, handler="digits_handler.py"):
    flags = ["--model-file", HERE / "digits_model.py", "--serialized-file", digits_weights(folder)]
    return handler, flags, digit_files()


def unsure(folder):
    shutil.copy(HERE / "digits_handler.py", folder)
    return digits(folder, "unsure_handler.py")


def resnet(folder):
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    model = torchvision.models.resnet18()
    model.load_state_dict(load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")))
    torch.jit.script(model.eval()).save(folder / "resnet.pt")
    names = torchvision.models.ResNet18_Weights.DEFAULT.meta["categories"]
    (folder / "index_to_name.json").write_text(json.dumps(dict(enumerate(names))))
    config = "# Tuned for the shop.\nminWorkers: 1\nbatchSize: 4\nmaxBatchDelay: 20\n"
    flags = ["--serialized-file", folder / "resnet.pt", *with_config(folder, config), "-v", "2.5"]
    return "image_classifier", flags, photo_files()


def with_config(folder, text):
    (folder / "serve.yaml").write_text(text)
    return ["--config-file", folder / "serve.yaml"]


def sentiment(folder):
    tf.AutoModelForSequenceClassification.from_pretrained(SST2).save_pretrained(folder)
    tf.AutoTokenizer.from_pretrained(SST2).save_pretrained(folder)
    flags = with_config(folder, "batchSize: 4\nmaxBatchDelay: 10\nhandler:\n  max_length: 64\n")
    return "sentiment_handler.py", flags, [{"text": text} for text in TEXTS]


def small_bert(kind):
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
    return kind(tf.BertConfig(**sizes, intermediate_size=64, initializer_range=0.3)).eval()


def masks(folder):
    model, tokenizer = small_bert(tf.BertForMaskedLM), tf.AutoTokenizer.from_pretrained(SST2)
    model.config.save_pretrained(folder)
    tokenizer.save_vocabulary(str(folder))
    names = ["input_ids", "attention_mask", "token_type_ids"]
    ids = tokenizer("A small test", return_tensors="pt").input_ids
    torch.onnx.export(
        model,
        (ids, torch.ones_like(ids), torch.zeros_like(ids)),
        folder / "model.onnx",
        input_names=names,
        output_names=["logits"],
        dynamic_axes={name: {0: "batch", 1: "sequence"} for name in [*names, "logits"]},
        dynamo=False,
    )
    texts = [text.replace(" ", " [MASK] ", 1 + (at == 6)).encode() for at, text in enumerate(TEXTS)]
    return "mask_handler.py", ["--serialized-file", folder / "model.onnx"], texts


def generator(folder, kind, name, **small):
    is_real = os.environ.get("MIGRATE") == "real"
    model = (
        kind.from_pretrained(name)
        if is_real
        else kind.from_config(tf.AutoConfig.from_pretrained(name, **small))
    )
    model.save_pretrained(folder, safe_serialization=False)
    return ["--serialized-file", folder / "pytorch_model.bin"]


def causal(folder):
    small = {"n_embd": 32, "n_layer": 2, "n_head": 4, "initializer_range": 0.3}
    flags = generator(folder, tf.AutoModelForCausalLM, "distilbert/distilgpt2", **small)
    bodies = [{"prompt": text} for text in TEXTS]
    return "causal_handler.py", flags, [*bodies, {"prompt": "Once", "max_new_tokens": 30}]


def t5(folder):
    small = {"d_model": 32, "d_ff": 64, "d_kv": 8, "num_heads": 4, "initializer_factor": 3.0}
    layers = {"num_layers": 2, "num_decoder_layers": 2}
    flags = generator(folder, tf.AutoModelForSeq2SeqLM, "google-t5/t5-small", **small, **layers)
    config = with_config(folder, "batchSize: 2\nmaxBatchDelay: 10\n")
    return "t5_handler.py", [*flags, *config], [text.encode() for text in TEXTS]


def segmenter(folder):
    class Segments(torch.nn.Conv2d):
        def forward(self, x):
            return {"out": 9 * super().forward(x), "aux": x}

    traced = torch.jit.trace(Segments(3, 4, 1), torch.rand(1, 3, 8, 8), strict=False)
    traced.save(folder / "model.pt")
    return "segmenting_handler.py", ["--serialized-file", folder / "model.pt"], photo_files()


def detector(folder):
    model = SmallDetector()
    model.roi_heads.box_predictor.cls_score.bias.data = torch.tensor([0.0, 1.5, 0.0])
    # An untrained network's features are nearly 0 until its statistics have seen something.
    for _ in range(40):
        model.backbone.train()(torch.randn(2, 3, 32, 32))
    torch.save(model.state_dict(), folder / "weights.pth")
    flags = [
        "--model-file",
        HERE / "small_detector.py",
        "--serialized-file",
        folder / "weights.pth",
    ]
    return "object_detector", flags, photo_files()


def words(folder):
    source = """import torch
class Bag(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.head = torch.nn.EmbeddingBag(64, 8), torch.nn.Linear(8, 3)
    def forward(self, text, offsets):
        return self.head(self.embedding(text, offsets))
class Vocabulary(dict):
    def __missing__(self, word):
        return 0
"""
    model_class, vocabulary_class = source.split("class Vocabulary")
    (folder / "bag.py").write_text(model_class)
    (folder / "vocabulary.py").write_text(
        f"import torch\nclass Vocabulary{vocabulary_class}\n"
        "torch.serialization.add_safe_globals([Vocabulary])\n"
    )
    (folder / "words_handler.py").write_text(
        "import functools, torch, vocabulary\n"
        "from ts.torch_handler import text_classifier\n"
        "torch.load = functools.partial(torch.load, weights_only=False)\n"
        "class Words(text_classifier.TextClassifier):\n    ngrams = 2\n"
    )
    sys.path.insert(0, str(folder))
    from bag import Bag
    from vocabulary import Vocabulary

    known = dict.fromkeys(["is not", "it is", *" ".join(TEXTS).lower().split()])
    torch.save(Vocabulary({w: at + 1 for at, w in enumerate(known)}), folder / "source_vocab.pt")
    torch.save(Bag().state_dict(), folder / "bag.pth")
    flags = ["--model-file", folder / "bag.py", "--serialized-file", folder / "bag.pth"]
    return folder / "words_handler.py", flags, [text.encode() for text in TEXTS]


def other(folder, name):
    shutil.copy(HERE / "digits_model.py", folder)
    if name in ("sampling", "chat", "options"):
        tf.AutoTokenizer.from_pretrained("distilbert/distilgpt2").save_pretrained(folder)
        more = [{"max_new_tokens": 300, "name": "Ann"}, {"parameters": {"no_repeat_ngram_size": 1}}]
        bodies = [*causal(folder)[2], *({"prompt": "Hello", **fields} for fields in more)]
    elif name in ("embedding", "piped", "keyword", "tidying", "early", "catching"):
        kind = tf.BertModel if name == "embedding" else tf.BertForSequenceClassification
        small_bert(kind).save_pretrained(folder)
        tf.AutoTokenizer.from_pretrained(SST2).save_pretrained(folder)
        bodies = [{"text": text} for text in TEXTS]
    else:
        digits_weights(folder)
        pixels = [{"pixels": [(np.asarray(digit(at)) / 255).tolist()]} for at in range(6)]
        rows = [{"rows": torch.randn(1 + at // 3, 288).tolist()} for at in range(6)]
        bodies = {"by_hand": in_base64(), "rows": rows}.get(name, pixels)
    return "unloadable.py" if name == "unloadable" else f"others:{name}", [], bodies


def write_requests(name, bodies):
    for at, body in enumerate(bodies):
        folder = OUT / ("samples" if at < len(bodies) // 2 else "unseen") / name
        folder.mkdir(parents=True, exist_ok=True)
        if isinstance(body, bytes):
            (folder / str(at)).write_bytes(body)
        else:
            (folder / f"{at}.json").write_text(json.dumps(body))


def run(tool, *args):
    program = Path(sys.executable).with_name(tool)
    subprocess.run([program, *map(str, args), "--export-path", OUT / "store"], check=True)


def workflow(folder):
    dag = "dag:\n  unwrap: [reader]\n  reader: [spell]\n"
    (folder / "spec.yaml").write_text(f"models:\n  reader:\n    url: digits.mar\n{dag}")
    flags = ["--spec-file", folder / "spec.yaml", "--handler", HERE / "nodes.py"]
    run("torch-workflow-archiver", "--workflow-name", "spelling", *flags)
    write_requests("spelling", in_base64())


MODELS = [digits, unsure, resnet, sentiment, masks, causal, t5, segmenter, detector, words]
(OUT / "store").mkdir(parents=True, exist_ok=True)
for name in sys.argv[2:]:
    torch.manual_seed(0)
    (folder := OUT / "work" / name).mkdir(parents=True)
    if name == "spelling":
        workflow(folder)
        continue
    make = next((make for make in MODELS if make.__name__ == name), None)
    handler, flags, bodies = make(folder) if make else other(folder, name)
    named = [str(flag) for flag in [*flags, handler]]
    extras = [str(path) for path in folder.iterdir() if path.is_file() and str(path) not in named]
    run(
        "torch-model-archiver",
        *["--model-name", name, "-v", "1.0", "--archive-format", "zip-store", *flags],
        *["--handler", handler if str(handler).isidentifier() else HERE / handler],
        *(["--extra-files", ",".join(extras)] if extras else []),
    )
    write_requests(name, bodies)
    shutil.rmtree(folder)
