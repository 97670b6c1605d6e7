import torch
import torch.nn.functional as F
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(1, 8, 5)
        self.dropout = nn.Dropout(0.2)
        self.head = nn.Linear(8 * 6 * 6, 10)

    def forward(self, x):
        x = torch.flatten(F.max_pool2d(F.relu(self.conv(x)), 4), 1)
        return F.log_softmax(self.head(self.dropout(x)), dim=1)
