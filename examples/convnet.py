"""Compiles a small convolutional network, runs it on the simulator, and compares with PyTorch."""

import torch
from torch import nn

import neura


class ConvNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv2d(1, 4, kernel_size=3, padding=1)
        self.norm = nn.BatchNorm2d(4)
        self.pool = nn.MaxPool2d(2)
        self.classify = nn.Linear(4 * 4 * 4, 10)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        features = self.conv(image)
        features = self.norm(features).relu()
        features = self.pool(features)
        scores = self.classify(features.flatten(1))
        return scores.softmax(1)


torch.manual_seed(0)
network, image = ConvNet().eval(), torch.randn(1, 1, 8, 8)
compiled = neura.compile(network, example_inputs=(image,))
torch.testing.assert_close(torch.as_tensor(compiled(image)), network(image))
print("The simulator's result matches PyTorch's.")
