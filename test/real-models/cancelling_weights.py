"""Writes a state dict whose two halves are large, and all but equal: FILE"""

import sys

import torch

torch.manual_seed(0)
large = torch.randn(64, 64)
torch.save({"first.weight": torch.cat([large + torch.randn(64, 64) / 400, large])}, sys.argv[1])
print("null")
