"""Hugging Face checkpoints, through Optimum."""

import json
import shutil
import sys
from pathlib import Path

import torch
from image_embedder import TASK as IMAGE_EMBEDDING
from image_embedder import drop_untrained_pooler, export_image_embedder
from last_token_head import read_each_row_alone
from lone_encoder import export_lone_encoder, is_lone_encoder
from packed_graph import try_packed
from sentence_modules import save_sentence_modules
from speech_graph import export_whisper
from support import exportable_task, read_config, task_of
from timm_model import export_timm, is_timm
from tokenizer_files import load_tokenizer, save_tokenizer, with_tokenizer


class Checkpoint:
    def __init__(self, job):
        self.job = job

    def check(self):
        folder = Path(self.job["source"])
        config = read_config(folder)
        record = next((record for record in self.job["tasks"] if record["name"] == self.job.get("task")), None) or task_of(config, folder, self.job["tasks"])
        task = record["name"]
        if self.job.get("graph") and not record.get("cached"):
            raise ValueError(f"--graph is for a generator, and this model is for {task}.")
        graph_task = exportable_task(config, record)
        tokenizer = load_tokenizer(folder, self.job.get("tokenizer"), config) if record["reads"] != "images" else None
        return config, record, graph_task, tokenizer

    def export(self, out):
        import transformers
        from optimum.exporters.onnx import onnx_export_from_model
        from optimum.exporters.tasks import TasksManager

        config, record, graph_task, tokenizer = self.check()
        task = record["name"]
        folder = self.fetch()
        save_sentence_modules(folder, out)

        print(f"Loading it for {task}", file=sys.stderr)
        # A detector's checkpoint holds its backbone, which would otherwise be downloaded first.
        if getattr(config, "use_pretrained_backbone", False):
            config.use_pretrained_backbone = False
        loader = transformers.AutoModel if task == IMAGE_EMBEDDING else TasksManager.get_model_class_for_task(task, framework="pt", model_type=config.model_type, library="transformers")
        if is_lone_encoder(config):
            loader = getattr(transformers, config.architectures[0])
        model, info = loader.from_pretrained(folder, config=config, dtype=torch.float32, output_loading_info=True)
        missing = [key for key in info["missing_keys"] if "pooler" not in key and "num_batches_tracked" not in key]
        if missing:
            raise ValueError(f"The checkpoint has no weights for {task}: it lacks {', '.join(missing[:4])}. Check --task.")

        print("Exporting to ONNX", file=sys.stderr)
        read_each_row_alone(model.eval())
        if is_timm(config):
            export_timm(model, folder, out)
        elif task == IMAGE_EMBEDDING:
            drop_untrained_pooler(model, info["missing_keys"])
            export_image_embedder(model, folder, out)
        elif record["reads"] == "audio":
            export_whisper(model, folder, out, self.job.get("graph"))
        elif is_lone_encoder(config):
            export_lone_encoder(model, out)
        elif not (record.get("cached") and try_packed(model, out, self.job.get("graph"))):
            onnx_export_from_model(model, out, task=graph_task, do_validation=False)
        if (out / "decoder_model_merged.onnx").exists():
            for part in [*out.glob("decoder_model.onnx*"), *out.glob("decoder_with_past_model.onnx*")]:
                part.unlink()
        self.save_companions(folder, out, tokenizer, record)

    def fetch(self):
        folder = Path(self.job["source"])
        given = self.job.get("tokenizer")
        return with_tokenizer(folder, load_tokenizer(folder, given, read_config(folder))) if given else folder

    @staticmethod
    def save_companions(folder, out, tokenizer, record):
        if tokenizer is not None:
            save_tokenizer(tokenizer, out)
        elif (folder / "preprocessor_config.json").exists() and not is_timm(read_config(folder)):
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
