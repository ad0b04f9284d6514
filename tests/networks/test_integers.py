"""Quantised networks compute in integers, and give what their frameworks give."""

import numpy as np
import pytest
import torch
from onnxruntime.quantization import QuantType
from torch import nn

import neura
from examples.resnet18 import Block
from neura.errors import NeuraError
from tests.networks.quantizing import quantize_pt2e, quantize_qdq, run_onnx, write_onnx
from tests.networks.running import count, read, run, sample, save
from tests.networks.test_onnx import write_text

IMAGES = [sample(1, 4, 8, 8, seed=n) + 0.5 for n in range(3)]
FLOAT_ARITHMETIC = ("arith.mulf", "arith.addf", "arith.subf", "arith.divf", "arith.maximumf")
AT_THE_ENDS = 4
"""The float ops that quantise the input and dequantise the output: a product and a sum each."""


class Products(nn.Module):
    """A product of two activations, as in attention."""

    def __init__(self):
        super().__init__()
        self.keys, self.queries = nn.Linear(8, 6), nn.Linear(8, 6)

    def forward(self, x):
        return self.queries(x) @ self.keys(x).transpose(2, 3)


class Mean(nn.Module):
    def forward(self, x):
        return x.mean((2, 3))


def layers(name):
    torch.manual_seed(0)
    conv, pointwise = nn.Conv2d(4, 6, 3, padding=1), nn.Conv2d(6, 4, 1)
    return nn.Sequential(
        *{
            "residual": [Block(4, 4, 1), Block(4, 8, 2), Mean(), nn.Linear(8, 16)],
            "max pool": [conv, nn.ReLU(), nn.MaxPool2d(3, 2, 1), nn.Flatten(), nn.Linear(96, 16)],
            "average pool": [conv, nn.AvgPool2d(3, 2, 1), pointwise],
            "global pool": [conv, nn.ReLU6(), nn.AdaptiveAvgPool2d(1), pointwise],
            "grouped": [nn.Conv2d(4, 8, 3, 2, 2, dilation=2, groups=4)],
            "products": [Products()],
        }[name]
    ).eval()


NAMES = ["residual", "max pool", "average pool", "global pool", "grouped", "products"]
QDQ_OPTIONS = {
    "signed": {"per_channel": True},
    "unsigned": {"activation_type": QuantType.QUInt8, "weight_type": QuantType.QUInt8},
}


def assert_close(found, expected):
    """A value that lies between two steps may round either way, so a few differ by a step or so."""
    errors = np.abs(found - np.asarray(expected)) / np.ptp(np.asarray(expected))
    assert errors.max() < 0.02 and np.median(errors) < 1e-3


@pytest.mark.parametrize("name", NAMES)
def test_pytorchs_flow(name, tmp_path):
    quantized, x = quantize_pt2e(layers(name), IMAGES[1:]), IMAGES[0]
    module = read(save(quantized, [x], tmp_path / "net.pt2"))
    assert_close(run(module, x), quantized(x).detach())
    # A last product keeps its 32 bits, and a product of two activations is three sums.
    assert count(module, *FLOAT_ARITHMETIC) <= AT_THE_ENDS + 4 * (name == "products")


@pytest.mark.parametrize("options", QDQ_OPTIONS)
@pytest.mark.parametrize("name", NAMES)
def test_onnxs_qdq_form(name, options, tmp_path):
    floats, x = write_onnx(layers(name), IMAGES[:1], tmp_path / "net.onnx"), IMAGES[0].numpy()
    path = quantize_qdq(floats, IMAGES[1:], **QDQ_OPTIONS[options])
    module = read(path)
    assert_close(run(module, x), run_onnx(path, x)[0])
    assert count(module, *FLOAT_ARITHMETIC) <= AT_THE_ENDS


def test_a_quantised_module_runs_on_a_32_bit_array():
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv2d(4, 2, 3), nn.ReLU(), nn.Conv2d(2, 2, 1))
    quantized, x = quantize_pt2e(network, IMAGES[1:]), IMAGES[0]
    compiled = neura.compile(
        quantized, example_inputs=(x,), architecture="silicon_4x4", schedule="none"
    )
    assert not compiled.diagnostics
    assert_close(compiled(x), quantized(x).detach())


def between_quantizers(path, body, shape="1,4,8,8", opset=21, **weights):
    graph = f"""(int8[1,4,8,8] x) => (int8[{shape}] y) {{
        a = DequantizeLinear(x, s, z)
        {body}
        y = QuantizeLinear(b, t, z)
    }}"""
    figures = {"s": np.float32(0.031), "t": np.float32(0.0237), "z": np.int8(-7)}
    return write_text(path, graph, opset, **figures | weights)


BYTES = np.arange(-128, 128, dtype=np.int8).reshape(1, 4, 8, 8)
FILTERS = np.random.default_rng(0).integers(-127, 128, (4, 4, 1, 1), np.int8)
IN_INTEGERS = {
    "a clamp and then a sum": ("r = Relu(a) b = Add(r, a)", {}),
    "a difference": ("p = Transpose<perm = [0, 1, 3, 2]>(a) b = Sub(a, p)", {}),
    "a negative factor": ("m = Mul(a, k) b = Relu(m)", {"k": np.float32(-0.7)}),
    "a pool that leaves out its padding": (
        "b = AveragePool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(a)",
        {},
    ),
    "uneven padding": (
        "w = DequantizeLinear(f, u) b = Conv<pads = [0, 0, 1, 1]>(a, w)",
        {"f": FILTERS.repeat(2, 2).repeat(2, 3), "u": np.float32(0.001)},
    ),
    "a dead channel, whose bias is too large for its scale": (
        "w = DequantizeLinear<axis = 0>(f, u) b = Conv(a, w, bias)",
        {
            "f": FILTERS,
            "u": np.float32([1e-12, 0.004, 0.002, 1e-5]),
            "bias": np.float32([1, 0, -1, 2]),
        },
    ),
    "weights that the file quantises": (
        "q = QuantizeLinear(f, u, z) w = DequantizeLinear(q, u, z) b = Conv(a, w)",
        {"f": FILTERS / np.float32(300), "u": np.float32(0.004)},
    ),
}


@pytest.mark.parametrize("name", IN_INTEGERS)
def test_from_bytes_to_bytes_without_a_float(name, tmp_path):
    body, weights = IN_INTEGERS[name]
    path = between_quantizers(tmp_path / "net.onnx", body, **weights)
    module = read(path)
    errors = np.abs(run(module, BYTES).astype(int) - run_onnx(path, BYTES)[0])
    assert errors.max() <= 1 and errors.mean() < 0.02
    assert count(module, "arith.sitofp", *FLOAT_ARITHMETIC) == 0


@pytest.mark.parametrize("body", ["b = Tanh(a)", "b = Mul(a, a)", "r = Relu(a) b = Mul(r, a)"])
def test_other_layers_stay_in_floats(body, tmp_path):
    path = between_quantizers(tmp_path / "net.onnx", body)
    np.testing.assert_allclose(run(read(path), BYTES), run_onnx(path, BYTES)[0], atol=1)


REFUSED = {
    "its scale depends on the data": (
        "m = ReduceMax<keepdims = 0>(a) b = DequantizeLinear(x, m)",
        {},
    ),
    "a scale for each block": (
        "b = DequantizeLinear<axis = 1, block_size = 2>(x, u)",
        {"u": np.ones((1, 2, 8, 8), np.float32)},
    ),
    "not a positive number": ("b = Relu(a)", {"t": np.float32(0)}),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals(message, tmp_path):
    body, weights = REFUSED[message]
    with pytest.raises(NeuraError, match=f"(?s)net.onnx: .*uantizeLinear in layer .*{message}"):
        read(between_quantizers(tmp_path / "net.onnx", body, **weights))
