"""The sweep's own requests, and Python's answers in the handlers' forms.

This shares no code and no sample with export's verification, which it is there to check.
"""

import json

import numpy as np
import torch
import transformers
from PIL import Image, ImageDraw

TEXTS = [
    "Who was at The house on the river?",
    "Élan and ÜBER, a señor of 東京!",
    "time",
    "The ferry is in. " + "It was a time of the house and the river. " * 8 + "Who is to know?",
]
CONTEXT = "The ferry of Éric was at the house in time, and Zoe is on the river to 東京."
GREEDY = {"do_sample": False, "num_beams": 1}
THRESHOLD = 0.5
# No architecture shows these tasks, so `export` is told them.
ASKED_FOR = {"summarization", "translation"}


def paint(seed, size):
    """Shapes on a slope of colour, so that both the crop and the colours matter."""
    rng = np.random.default_rng(seed)
    corners = Image.fromarray(rng.integers(0, 256, (2, 2, 3), np.uint8))
    picture = corners.resize(size, Image.Resampling.BILINEAR)
    for _ in range(6):
        centre, reach = rng.uniform(0, 1, 2) * size, rng.uniform(0.05, 0.3, 2) * size
        colour = tuple(rng.integers(0, 256, 3).tolist())
        ImageDraw.Draw(picture).ellipse([*(centre - reach), *(centre + reach)], colour)
    return picture


def text_cases(task, folder):
    """Each is a request's JSON body, and its answer."""
    if task == "feature-extraction":
        return embeddings(folder)
    run = transformers.pipeline(task, str(folder), device="cpu")

    def case(inputs, parameters, **only_python):
        answer = run(inputs, **parameters, **only_python)
        return {"inputs": inputs, "parameters": parameters}, answer

    if task == "text-classification":
        inputs = [*TEXTS, {"text": TEXTS[0], "text_pair": TEXTS[1]}]
        cases = [case(text, {}, top_k=None, truncation=True) for text in inputs]
        return [(body, by_label(scores)) for body, scores in cases]
    if task == "zero-shot-classification":
        labels = {"candidate_labels": ["time", "a house", "ÜBER"]}
        others = {"candidate_labels": "river, who", "hypothesis_template": "On {}?"}
        return [
            *(case(text, labels) for text in TEXTS),
            case(TEXTS[0], {**others, "multi_label": True}),
        ]
    if task == "token-classification":
        strategies = ["none", "simple", "none", "simple"]
        return [
            case(text, {"aggregation_strategy": strategy, "ignore_labels": []})
            for text, strategy in zip(TEXTS, strategies, strict=True)
        ]
    if task == "fill-mask":
        mask = run.tokenizer.mask_token
        texts = [f"Who was at The {mask} on the river?", f"{mask} and ÜBER, a señor!"]
        return [case(text, {"top_k": 3}) for text in texts]
    if task == "question-answering":
        window = {"max_seq_len": 48, "doc_stride": 12}
        pairs = [(TEXTS[0], CONTEXT), ("Who is in?", TEXTS[3]), ("ÜBER?", TEXTS[0])]
        return [case({"question": one, "context": other}, window) for one, other in pairs]
    limits = zip(TEXTS[:3], (18, 9, 24), strict=True)
    cases = [case(text, {**GREEDY, "max_new_tokens": limit}) for text, limit in limits]
    # An encoder-decoder is left to its pipeline's own number of beams.
    search = {"do_sample": False, "num_beams": 3} if task == "text-generation" else {}
    return [*cases, case(TEXTS[0], {**search, "max_new_tokens": 10})]


def by_label(scores):
    return {entry["label"]: entry["score"] for entry in scores}


def embeddings(folder):
    if (folder / "modules.json").exists():
        from sentence_transformers import SentenceTransformer

        # Version 6 saves this and reads it back. Version 5 takes it only as an argument.
        settings = json.loads((folder / "config_sentence_transformers.json").read_text())
        width = settings.get("truncate_dim")
        model = SentenceTransformer(str(folder), device="cpu", truncate_dim=width)
        vectors = [model.encode(text, normalize_embeddings=True) for text in TEXTS]
    else:
        run = transformers.pipeline("feature-extraction", str(folder), device="cpu")
        means = [run(text, truncation=True, return_tensors=True)[0].mean(0) for text in TEXTS]
        vectors = [mean / mean.norm() for mean in means]
    bodies = [{"inputs": text, "parameters": {"normalize": True}} for text in TEXTS]
    return list(zip(bodies, vectors, strict=True))


def picture_answers(task, folder, pictures):
    if task == "image-classification":
        run = transformers.pipeline(task, str(folder), device="cpu")
        return [by_label(run(picture)) for picture in pictures]
    processor = transformers.AutoImageProcessor.from_pretrained(folder, use_fast=False)
    if task == "image-feature-extraction":
        model = transformers.AutoModel.from_pretrained(folder)
        outputs = model(**processor(pictures, return_tensors="pt"))
        # A classifier's checkpoint has no weights for the pooler.
        is_pooled = model.config.architectures[0].endswith("Model")
        vectors = outputs.pooler_output.flatten(1) if is_pooled else outputs[0][:, 0]
        return list(vectors / vectors.norm(dim=1, keepdim=True))
    if task == "object-detection":
        model = transformers.AutoModelForObjectDetection.from_pretrained(folder)
        return [detections(model, processor, picture) for picture in pictures]
    model = transformers.AutoModelForSemanticSegmentation.from_pretrained(folder)
    logits = [model(**processor(picture, return_tensors="pt")).logits[0] for picture in pictures]
    best = [scores.softmax(0).max(0) for scores in logits]
    return [torch.stack([classes.float(), scores], -1) for scores, classes in best]


def detections(model, processor, picture):
    """What the pipeline finds, before it rounds the boxes."""
    outputs = model(**processor(picture, return_tensors="pt"))
    [found] = processor.post_process_object_detection(outputs, THRESHOLD, [picture.size[::-1]])
    labels = [model.config.id2label[label] for label in found["labels"].tolist()]
    return [
        {labels[at]: found["boxes"][at], "score": found["scores"][at]}
        for at in found["scores"].argsort(descending=True)
    ]
