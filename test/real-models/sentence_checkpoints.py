"""Saves a small sentence-transformers model in three forms, and prints its vectors.

`flat` keeps its weights as pytorch_model.bin, and `nested` keeps its encoder in 0_Transformer.
"""

import json
import shutil
import sys
from pathlib import Path

import torch
import transformers
from sentence_transformers import SentenceTransformer, models

out, texts = Path(sys.argv[1]), sys.argv[2:]
source = Path(__file__).parents[1] / "fixtures/models/encoder"
torch.manual_seed(0)
transformers.BertModel(transformers.BertConfig.from_pretrained(source)).save_pretrained(
    out / "bert"
)
transformers.AutoTokenizer.from_pretrained(source).save_pretrained(out / "bert")

encoder = models.Transformer(str(out / "bert"))
modules = [encoder, models.Pooling(8, "cls"), models.Dense(8, 6), models.LayerNorm(6)]
model = SentenceTransformer(modules=modules, prompts={"query": "ask "}, default_prompt_name="query")
model.save(str(out / "flat"), safe_serialization=False, create_model_card=False)
encoder.save_in_root = False
model.save(str(out / "nested"), create_model_card=False)
# The same in version 6's spelling, with the truncate_dim that only that version reads.
newer = shutil.copytree(out / "flat", out / "newer")
listing = (newer / "modules.json").read_text()
(newer / "modules.json").write_text(listing.replace(".models.", ".base.modules.any."))
pooling = {"embedding_dimension": 8, "pooling_mode": "cls"}
(newer / "1_Pooling/config.json").write_text(json.dumps(pooling))
settings = newer / "config_sentence_transformers.json"
settings.write_text(json.dumps(json.loads(settings.read_text()) | {"truncate_dim": 4}))

whole, cut = (model.encode(texts, normalize_embeddings=True, truncate_dim=n) for n in (None, 4))
print(json.dumps({"flat": whole.tolist(), "nested": whole.tolist(), "newer": cut.tolist()}))
