"""Classifies an image with a pretrained ResNet-18, on a simulated array.

    python examples/resnet18.py IMAGE [--architecture-spec counter_4x4]

It needs the `torch` extra, and `pip install huggingface_hub safetensors pillow`.
"""

import argparse

import numpy as np
import torch
from torch import nn

import neura

MODEL = "timm/resnet18.a1_in1k"


class Block(nn.Module):
    """Two convolutions, and a path around them."""

    def __init__(self, inputs, outputs, stride):
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample = nn.Identity()
        if stride > 1:
            shrink = nn.Conv2d(inputs, outputs, 1, stride, bias=False)
            self.downsample = nn.Sequential(shrink, nn.BatchNorm2d(outputs))

    def forward(self, x):
        y = self.bn1(self.conv1(x)).relu()
        return (self.bn2(self.conv2(y)) + self.downsample(x)).relu()


class ResNet18(nn.Module):
    """The network of He and others, with the names that timm's weights have."""

    def __init__(self, width=64, classes=1000):
        super().__init__()
        self.conv1 = nn.Conv2d(3, width, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(width)
        self.maxpool = nn.MaxPool2d(3, 2, 1)
        self.layer1 = nn.Sequential(Block(width, width, 1), Block(width, width, 1))
        self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(Block(n, 2 * n, 2), Block(2 * n, 2 * n, 1))
            for n in (width, 2 * width, 4 * width)
        )
        self.fc = nn.Linear(8 * width, classes)

    def forward(self, x):
        x = self.maxpool(self.bn1(self.conv1(x)).relu())
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        return self.fc(x.mean((2, 3)))


def pretrained():
    """The network with its weights from the model hub."""
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    network = ResNet18()
    network.load_state_dict(load_file(hf_hub_download(MODEL, "model.safetensors")))
    return network.eval()


def load_image(path):
    """The middle of the image at 224 by 224, normalized as the network was trained."""
    from PIL import Image, ImageOps

    with Image.open(path) as image:
        middle = ImageOps.fit(image.convert("RGB"), (235, 235), Image.Resampling.BICUBIC)
    pixels = np.asarray(middle)[5:229, 5:229] / 255
    pixels = (pixels - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    return torch.tensor(pixels, dtype=torch.float32).permute(2, 0, 1)[None].contiguous()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("image", help="a photograph")
    parser.add_argument("--architecture-spec", default="counter_4x4")
    options = parser.parse_args()
    try:
        image = load_image(options.image)
    except OSError as error:
        parser.error(f"cannot read the image: {error}")
    network = pretrained()

    compiled = neura.compile(
        network, example_inputs=(image,), architecture=options.architecture_spec
    )
    ours = torch.as_tensor(compiled(image, max_cycles=10**11))[0].softmax(0)
    with torch.no_grad():
        theirs = network(image)[0].softmax(0)

    print(compiled.report, end="\n\n")
    print("ImageNet class  simulator  PyTorch")
    for label in ours.topk(5).indices:
        print(f"{label:14}  {ours[label]:9.2%}  {theirs[label]:7.2%}")


if __name__ == "__main__":
    main()
