"""Hugging Face checkpoints, through Optimum."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from sentence_modules import save_sentence_modules

TOKENIZER_FILES = ["tokenizer.json", "vocab.txt", "vocab.json", "spiece.model", "sentencepiece.bpe.model", "tokenizer.model"]
SAMPLE = "The ferry leaves at dawn, and reaches the islands before the shops close."


def feed(path, values):
    """Runs a model on those of the values that it takes, with an empty cache."""
    session = onnxruntime.InferenceSession(str(path))
    feeds = {}
    for spec in session.get_inputs():
        if spec.name.startswith("past_key_values"):
            feeds[spec.name] = np.zeros([1, spec.shape[1], 0, spec.shape[3]], np.float32)
        else:
            feeds[spec.name] = values[spec.name]
    outputs = zip(session.get_outputs(), session.run(None, feeds))
    return {spec.name: value for spec, value in outputs if not spec.name.startswith("present")}


def run_folder(folder, values):
    ids = values.get("input_ids", np.zeros([1, 1], int))
    values = {
        "position_ids": np.arange(ids.shape[1])[None],
        "token_type_ids": np.zeros_like(ids),
        "use_cache_branch": np.array([False]),
        **values,
    }
    if (folder / "encoder_model.onnx").exists():
        states = feed(folder / "encoder_model.onnx", values)["last_hidden_state"]
        values.update(input_ids=values["decoder_input_ids"], encoder_hidden_states=states, encoder_attention_mask=values["attention_mask"])
    return feed(next(path for path in folder.glob("*.onnx") if path.name != "encoder_model.onnx"), values)


def sample_for(config, tokenizer):
    if tokenizer is None:
        side = getattr(config, "image_size", 224)
        pixels = np.random.default_rng(0).standard_normal([1, getattr(config, "num_channels", 3), side, side], np.float32)
        return {"pixel_values": pixels}
    values = {name: array.astype(np.int64) for name, array in tokenizer(SAMPLE, return_tensors="np", return_token_type_ids=False).items()}
    if config.is_encoder_decoder:
        values["decoder_input_ids"] = np.array([[config.decoder_start_token_id]])
    return values


class Checkpoint:
    def __init__(self, job):
        self.job = job

    def export(self, out):
        """Writes the model, and returns the source's outputs for a sample."""
        import transformers
        from optimum.exporters.onnx import onnx_export_from_model
        from optimum.exporters.tasks import TasksManager

        folder = self.fetch()
        save_sentence_modules(self.job["source"], folder, out)
        config = transformers.AutoConfig.from_pretrained(folder)
        record = next((record for record in self.job["tasks"] if record["name"] == self.job.get("task")), None) or self.task_of(config, folder)
        task = record["name"]
        tokenizer = self.load_tokenizer(folder) if record["reads"] == "text" else None

        print(f"Loading it for {task}", file=sys.stderr)
        # A detector's checkpoint holds its backbone, which would otherwise be downloaded first.
        if getattr(config, "use_pretrained_backbone", False):
            config.use_pretrained_backbone = False
        loader = TasksManager.get_model_class_for_task(task, framework="pt", model_type=config.model_type, library="transformers")
        model, info = loader.from_pretrained(folder, config=config, dtype=torch.float32, output_loading_info=True)
        missing = [key for key in info["missing_keys"] if "pooler" not in key and "num_batches_tracked" not in key]
        if missing:
            raise ValueError(f"The checkpoint has no weights for {task}: it lacks {', '.join(missing[:4])}. Check --task.")

        self.sample = sample_for(config, tokenizer)
        with torch.no_grad():
            self.expected = model.eval()(**{name: torch.from_numpy(value) for name, value in self.sample.items()})
        self.expected = {name: value.numpy() for name, value in self.expected.items() if isinstance(value, torch.Tensor)}

        print("Exporting to ONNX", file=sys.stderr)
        with_cache = f"{task}-with-past" if record.get("cached") else task
        onnx_export_from_model(model, out, task=with_cache, do_validation=False)
        if (out / "decoder_model_merged.onnx").exists():
            for part in [*out.glob("decoder_model.onnx*"), *out.glob("decoder_with_past_model.onnx*")]:
                part.unlink()
        self.save_companions(folder, out, tokenizer, record)
        self.names = [name for name in ("logits", "start_logits", "end_logits", "pred_boxes") if name in self.expected] or ["last_hidden_state"]
        return [self.expected[name] for name in self.names]

    def run_exported(self, out):
        outputs = run_folder(out, self.sample)
        return [outputs[name] for name in self.names]

    def fetch(self):
        if Path(self.job["source"]).is_dir():
            return Path(self.job["source"])
        from huggingface_hub import list_repo_files, snapshot_download

        print(f"Fetching {self.job['source']}", file=sys.stderr)
        has_safetensors = any(name.startswith("model") and name.endswith(".safetensors") for name in list_repo_files(self.job["source"]))
        weights = "model*.safetensors" if has_safetensors else "pytorch_model*.bin"
        return Path(snapshot_download(self.job["source"], allow_patterns=["*.json", "*.txt", "*.model", weights]))

    def task_of(self, config, folder):
        for record in self.job["tasks"]:
            if "marker" in record and (folder / record["marker"]).is_dir():
                return record
        name = (config.architectures or [""])[0]
        records = [record for record in self.job["tasks"] if record.get("encoderDecoder", config.is_encoder_decoder) == config.is_encoder_decoder]
        matches = [(len(ending), record) for record in records for ending in record["architectures"] if name.endswith(ending)]
        if not matches:
            raise ValueError(f"config.json does not show what the model is for (its architecture is '{name}'). Say so with --task.")
        return max(matches, key=lambda match: match[0])[1]

    @staticmethod
    def load_tokenizer(folder):
        import transformers

        if not any((folder / name).exists() for name in TOKENIZER_FILES):
            raise ValueError(f"A text model needs its tokenizer, and {folder} has none of {', '.join(TOKENIZER_FILES)}")
        options = {}
        # Transformers would lower-case the text for any bare vocabulary.
        if (folder / "vocab.txt").exists() and not any((folder / name).exists() for name in ("tokenizer.json", "tokenizer_config.json")):
            words = (folder / "vocab.txt").read_text(encoding="utf-8-sig").split()
            options["do_lower_case"] = not any("A" <= word[0] <= "Z" for word in words)
        return transformers.AutoTokenizer.from_pretrained(folder, **options)

    @staticmethod
    def save_companions(folder, out, tokenizer, record):
        if tokenizer is not None:
            tokenizer.save_pretrained(out)
        elif (folder / "preprocessor_config.json").exists():
            from transformers import AutoImageProcessor

            # Written anew, so that its class's defaults and older forms are spelled out.
            AutoImageProcessor.from_pretrained(folder, use_fast=False).save_pretrained(out)
        for name in record["companions"]:
            if (folder / name).exists() and not (out / name).exists():
                (out / name).parent.mkdir(exist_ok=True)
                shutil.copyfile(folder / name, out / name)
        # Optimum adds config.json's generation settings to this file, whose presence makes Python ignore them.
        if (folder / "generation_config.json").exists() and (out / "generation_config.json").exists():
            shutil.copyfile(folder / "generation_config.json", out / "generation_config.json")
        # Where the checkpoint lay is no part of the model.
        config = json.loads((out / "config.json").read_text())
        config.pop("_name_or_path", None)
        (out / "config.json").write_text(json.dumps(config, indent=2))


class Downloaded:
    """ONNX weights from the hub, which are already in place. They are compared with themselves before quantizing."""

    def __init__(self, job):
        self.folder = Path(job["source"]).parent

    def export(self, out):
        import transformers

        has_tokenizer = any((out / name).exists() for name in TOKENIZER_FILES)
        self.sample = sample_for(transformers.AutoConfig.from_pretrained(out), Checkpoint.load_tokenizer(out) if has_tokenizer else None)
        return self.run_exported(out)

    def run_exported(self, out):
        return list(run_folder(self.folder, self.sample).values())
