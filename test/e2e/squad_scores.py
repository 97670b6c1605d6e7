"""Prints Transformers' scores for a SQuAD file and a folder of predictions, and each question's marks."""
import json
import sys
from pathlib import Path
from types import SimpleNamespace

from transformers.data.metrics.squad_metrics import get_raw_scores, squad_evaluate


def read(path):
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else None


def scored(dataset, folder):
    examples = [
        SimpleNamespace(qas_id=entry["id"], answers=entry["answers"])
        for article in read(dataset)["data"]
        for paragraph in article["paragraphs"]
        for entry in paragraph["qas"]
    ]
    predictions = read(folder / "predictions.json")
    exact, f1 = get_raw_scores(examples, predictions)
    # The predictions already say where there is no answer.
    scores = squad_evaluate(examples, predictions, read(folder / "null_odds.json"), float("inf"))
    return {"scores": scores, "exact": exact, "f1": f1}


paths = [Path(argument) for argument in sys.argv[1:]]
print(json.dumps([scored(dataset, folder) for dataset, folder in zip(paths[::2], paths[1::2])]))
