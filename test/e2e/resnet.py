"""Writes one ResNet-18 with seeded weights into a folder, as TorchScript and as ONNX."""
import sys

import torch
import torchvision

torch.manual_seed(0)
model = torchvision.models.resnet18().eval()
# Spreads the probabilities, so that the order of the top five means something.
model.fc.weight.data *= 4
sample = torch.zeros(1, 3, 224, 224)
torch.jit.trace(model, sample).save(f"{sys.argv[1]}/model.pt")
axes = {"image": {0: "batch"}, "logits": {0: "batch"}}
torch.onnx.export(model, sample, f"{sys.argv[1]}/model.onnx", input_names=["image"], output_names=["logits"], dynamic_axes=axes, dynamo=False)
print("null")
