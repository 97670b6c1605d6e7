"""Writes ResNet-50 as TorchScript unless it is there, and prints the paths of some photos: OUT.pt"""

import json
import os
import sys
from importlib.resources import files

if not os.path.exists(sys.argv[1]):
    import torch
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file
    from torchvision.models import resnet50

    model = resnet50()
    model.load_state_dict(load_file(hf_hub_download("timm/resnet50.a1_in1k", "model.safetensors")))
    torch.jit.trace(model.eval(), torch.zeros(1, 3, 224, 224)).save(sys.argv[1])

photos = [files("sklearn") / "datasets/images" / name for name in ("china.jpg", "flower.jpg")]
print(json.dumps([*map(str, photos), str(files("matplotlib") / "mpl-data/sample_data/grace_hopper.jpg")]))
