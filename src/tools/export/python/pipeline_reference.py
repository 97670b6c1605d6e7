"""Python's answers for a checkpoint, from a pipeline that is loaded afresh from the source.

Nothing that the export wrote is read here, but the graph that is being checked.
"""

import fnmatch
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from checkpoint import Checkpoint
from graph_check import Graph
from image_embedder import TASK as IMAGE_EMBEDDING
from image_embedder import drop_untrained_pooler, pooled
from PIL import Image, ImageOps
from recording import Recording, recording, stored
from sentence_modules import sentence_home
from speech_reference import listen
from support import read_config
from timm_model import is_timm

# A tokenizer with no limit states an absurd one.
NO_LIMIT = 10**9


class PipelineReference:
    def __init__(
        self,
        job: dict[str, Any],
        task: dict[str, Any],
        graph: str,
        max_length: int | None = None,
        languages: dict[str, Any] | None = None,
    ) -> None:
        folder = Checkpoint(job).fetch()
        self.graph = Graph(Path(graph))
        self.generates = bool(task.get("cached"))
        self.sentences: Any = None
        if "marker" in task and (sentence_home(folder) / "modules.json").exists():
            from sentence_reference import load_sentence_model

            self.sentences = load_sentence_model(sentence_home(folder))
            self.model, self.tokenizer = self.sentences[0].auto_model, self.sentences.tokenizer
            self.sentences.max_seq_length = self.limit(self.sentences.max_seq_length, max_length)
            return
        self.tokenizer = None
        if task["reads"] != "images":
            self.tokenizer = load_tokenizer(folder)
        name = task["pipeline"]
        if name == "translation":
            name = translation_task(read_config(folder), languages or {})
        self.pipeline = load_pipeline(name, folder, self.tokenizer)
        self.model = self.pipeline.model
        if name == IMAGE_EMBEDDING:
            _, info = type(self.model).from_pretrained(folder, output_loading_info=True)
            drop_untrained_pooler(self.model, info["missing_keys"])
        if self.generates:
            keep_own_limit(self.pipeline)
            self.prefix = self.pipeline.prefix
        if "labels" in job:
            rename_labels(self.model.config, Path(job["labels"]))
        if self.tokenizer is not None:
            stated = self.tokenizer.model_max_length
            self.tokenizer.model_max_length = self.limit(stated, max_length)

    def describe(self) -> dict[str, Any]:
        if self.sentences is not None:
            return {
                "name": f"sentence-transformers {sys.modules['sentence_transformers'].__version__}"
            }
        name = f"the {self.pipeline.task} pipeline of Transformers {transformers.__version__}"
        if not self.generates:
            return {"name": name}
        return {"name": name, "decoding": {"samples": self.pipeline.generation_config.do_sample}}

    def first_position(self) -> int:
        """The RoBERTa family numbers its positions from after the padding id."""
        embeddings = getattr(self.model.base_model, "embeddings", None)
        padding = getattr(getattr(embeddings, "position_embeddings", None), "padding_idx", None)
        return 0 if padding is None else int(padding) + 1

    def limit(self, stated: int | None, chosen: int | None) -> int:
        """A text is cut to what the model takes, where Python itself would fail on it."""
        positions = getattr(self.model.config, "max_position_embeddings", None) or 0
        limits = [stated or 0, positions - self.first_position()]
        return chosen or min((limit for limit in limits if 0 < limit < NO_LIMIT), default=512)

    def answer(
        self,
        options: dict[str, Any],
        input: Any = None,
        picture: str | None = None,
        readout: str | None = None,
        audio: dict[str, Any] | None = None,
    ) -> Any:
        if audio:
            return listen(self.pipeline, self.graph, audio, options)
        with recording(self.model, self.generates) as seen:
            result = self.call(Image.open(picture) if picture else input, options, readout, seen)
        raw = []
        for inputs, outputs in seen.runs:
            if "input_ids" in inputs:
                positions = self.first_position() + np.arange(inputs["input_ids"].shape[1])
                inputs = {"position_ids": positions[None], **inputs}
            if readout == "image-embedding":
                outputs = {"image_embedding": self.vector.numpy()}
            raw += self.graph.check(inputs, outputs, last=self.generates)
        fed = [{name: stored(values) for name, values in inputs.items()} for inputs, _ in seen.runs]
        answer = {"result": result, "fed": fed, "raw": raw}
        if self.generates:
            answer["steps"] = seen.steps(raw[0].get("difference", 0), texts=len(result))
        return answer

    def call(
        self, input: Any, options: dict[str, Any], readout: str | None, seen: Recording
    ) -> Any:
        if readout == "embedding":
            return self.embed(input, options)
        if readout == "image-embedding":
            self.vector = pooled(self.pipeline.forward(self.pipeline.preprocess(input)))
            scales = options["normalize"]
            return (torch.nn.functional.normalize(self.vector) if scales else self.vector)[0]
        if readout == "likeliest-classes":
            # The pipeline's own answer is masks, scaled up to the picture.
            logits = self.pipeline.forward(self.pipeline.preprocess(input))["logits"][0]
            scores, classes = logits.softmax(0).max(0)
            return torch.stack([classes.float(), scores], dim=-1)
        if self.generates:
            is_translator = self.pipeline.task.startswith("translation")
            if is_translator and translation_task(self.model.config, options) != self.pipeline.task:
                raise ValueError("its pipeline translates only between the model's usual languages")
            if self.model.config.is_encoder_decoder:
                # These pipelines take no prefix in a call.
                self.pipeline.prefix = options.pop("prefix", self.prefix)
            watcher = transformers.LogitsProcessorList([seen.see_scores])
            options = {**self.room_for(input, options), **options, "logits_processor": watcher}
            if "stop_strings" in options or self.pipeline.generation_config.stop_strings:
                options["tokenizer"] = self.tokenizer
        return self.pipeline(input, **options)

    def embed(self, text: str, options: dict[str, Any]) -> Any:
        if self.sentences is not None:
            # The request alone decides on the final scaling.
            while type(self.sentences[-1]).__name__ == "Normalize":
                del self.sentences[-1]
            return self.sentences.encode(text, show_progress_bar=False, **options)
        # The pipeline gives a vector for each token.
        text = options.get("prompt", "") + text
        mean = self.pipeline(text, truncation=True, return_tensors=True)[0].mean(0)
        mean = mean[: options.get("truncate_dim")]
        scales = options["normalize_embeddings"]
        return torch.nn.functional.normalize(mean, dim=0) if scales else mean

    def room_for(self, prompt: Any, options: dict[str, Any]) -> dict[str, Any]:
        """A default limit is lowered to what fits, and a request's own limit replaces it."""
        if "max_new_tokens" in options:
            return {}
        if "max_length" in options:
            return {"max_new_tokens": None}
        usual = self.pipeline.generation_config
        start = 1
        if not self.model.config.is_encoder_decoder:
            prefix = options.get("prefix", self.prefix) or ""
            if isinstance(prompt, str):
                start = len(self.tokenizer(prefix + prompt)["input_ids"])
            else:
                start = len(self.tokenizer.apply_chat_template(prompt, add_generation_prompt=True))
        room = self.tokenizer.model_max_length - start
        wanted = usual.max_new_tokens or usual.max_length - start
        return {"max_new_tokens": room} if wanted > room else {}


def load_tokenizer(location: Path | str) -> Any:
    folder, options = Path(location), {}
    # A bare vocabulary is cased if it has capitals. Transformers would lower-case for any.
    described = any((folder / f"tokenizer{end}.json").exists() for end in ("", "_config"))
    if (folder / "vocab.txt").exists() and not described:
        words = (folder / "vocab.txt").read_text(encoding="utf-8-sig").split()
        options["do_lower_case"] = not any("A" <= word[0] <= "Z" for word in words)
    tokenizers: Any = transformers.AutoTokenizer
    return tokenizers.from_pretrained(location, **options)


def load_pipeline(task: str, folder: Path, tokenizer: Any) -> Any:
    config = read_config(folder)
    # A detector's checkpoint holds its backbone, which would otherwise be downloaded first.
    if getattr(config, "use_pretrained_backbone", False):
        config.use_pretrained_backbone = False
    # The pipeline reads the model's config anew, and takes changes to it only in this way.
    changes = {"model_args": config.model_args} if is_timm(config) else {}
    pipeline = transformers.pipeline(  # type: ignore[call-overload]
        task,
        str(folder),
        config=config,
        tokenizer=tokenizer,
        device="cpu",
        dtype=torch.float32,
        model_kwargs=changes,
    )
    rename_labels(pipeline.model.config, folder / "index_to_name.json")
    if hasattr(pipeline, "_get_bounding_box"):
        # It would round each box down to whole pixels.
        pipeline._get_bounding_box = torch.Tensor.tolist
    if tokenizer is None and getattr(config, "num_channels", 3) == 1:
        # It would give a greyscale model three channels.
        vars(sys.modules[type(pipeline).__module__])["load_image"] = load_grey
    return pipeline


def translation_task(config: Any, options: dict[str, Any]) -> str:
    """The pipeline's name chooses among a T5's pairs of languages. Its arguments do not."""
    source, target = (options.get(name) or "*" for name in ("src_lang", "tgt_lang"))
    pairs = fnmatch.filter(config.task_specific_params or {}, f"translation_{source}_to_{target}")
    return str(next(iter(pairs), "translation"))


def keep_own_limit(pipeline: Any) -> None:
    """The pipeline's default would hide the checkpoint's max_new_tokens, which `generate` obeys."""
    usual, own = pipeline.generation_config, pipeline.model.generation_config.max_new_tokens
    if own and usual.max_new_tokens == pipeline._default_generation_config.max_new_tokens:
        usual.max_new_tokens = own


def load_grey(image: Any, timeout: float | None = None) -> Any:
    return ImageOps.exif_transpose(image).convert("L")


def rename_labels(config: Any, path: Path) -> None:
    """TorchServe's label file outranks the checkpoint's own names."""
    if not path.exists():
        return
    names = json.loads(path.read_text(encoding="utf-8-sig"))
    if "object_type_names" in names:
        names = {str(index): name for index, name in enumerate(names["object_type_names"])}
    entries = {index: names.get(str(index), str(index)) for index in config.id2label}
    config.id2label = {
        index: entry[-1] if isinstance(entry, list) else entry for index, entry in entries.items()
    }
