"""ONNX files, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
import torch
from onnx import numpy_helper
from torch import nn

import neura
from neura.tools import compiler
from tests.networks.quantizing import run_onnx, write_onnx
from tests.networks.running import count, read, run, sample


def write_text(path, graph, opset=17, **weights):
    header = f'<ir_version: 10, opset_import: ["": {opset}, "other": 1]>'
    model = onnx.parser.parse_model(f"{header} main {graph}")
    model.graph.initializer.extend(
        numpy_helper.from_array(np.asarray(array), name) for name, array in weights.items()
    )
    onnx.save(model, path)
    return path


@pytest.fixture
def path(tmp_path):
    return tmp_path / "net.onnx"


def test_a_convolutional_network_runs_on_the_array(path, tmp_path):
    torch.manual_seed(0)
    layers = nn.Conv2d(1, 2, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()
    x = sample(1, 1, 8, 8).numpy()
    write_onnx(nn.Sequential(*layers, nn.Linear(32, 4)), [torch.tensor(x)], path)
    compiled = neura.compile(path, schedule="none")
    compiled.write(tmp_path / "bundle")
    np.testing.assert_allclose(compiled(x), run_onnx(path, x)[0], atol=1e-6)
    assert {str(kernel.location) for kernel in compiled.bundle.kernels.values()} == {"net.onnx"}


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(20, 8)
        self.encoder = nn.TransformerEncoderLayer(8, 2, 16, activation="gelu", batch_first=True)

    def forward(self, tokens):
        return self.encoder(self.table(tokens))


def test_named_dimensions_take_their_sizes_from_defines(path, capsys):
    tokens = torch.tensor([[3, 1, 4, 1, 5]])
    write_onnx(Attention(), [tokens], path, dynamic_axes={"x0": {0: "batch"}})
    expected = run_onnx(path, tokens.numpy())[0]
    np.testing.assert_allclose(run(read(path, "batch=1"), tokens), expected, atol=1e-5)
    assert compiler.main([str(path)]) == 1
    assert "-D batch=1" in capsys.readouterr().err
    for define in ("batch", "batch=0", "batch=x", "other=1"):
        assert compiler.main([str(path), "-D", define]) == 2


def test_batch_norms_and_transposes_are_folded_into_weights(path):
    graph = """(float[1,2,5,5] x) => (float[1,7] y) {
        c = Conv(x, w)
        n = BatchNormalization(c, scale, shift, mean, variance)
        f = Flatten(n)
        y = Gemm<transB = 1>(f, m)
    }"""
    figures = {name: sample(3, seed=n) for n, name in enumerate(("scale", "shift", "mean"))}
    write_text(
        path, graph, w=sample(3, 2, 3, 3), m=sample(7, 27), variance=sample(3).exp(), **figures
    )
    module, x = read(path), sample(1, 2, 5, 5).numpy()
    np.testing.assert_allclose(run(module, x), run_onnx(path, x)[0], rtol=1e-4)
    assert count(module, "memref.alloc") == 2


def test_weights_in_another_file(path, tmp_path, capsys):
    x, weights = sample(2, 16).numpy(), tmp_path / "net.data"
    write_text(path, "(float[2,16] x) => (float[2,9] y) { y = MatMul(x, w) }", w=sample(16, 9))
    onnx.save(
        onnx.load(path), path, save_as_external_data=True, location=weights.name, size_threshold=0
    )
    np.testing.assert_allclose(run(read(path), x), run_onnx(path, x)[0], atol=1e-5)
    for damage in (lambda: weights.write_bytes(b"short"), weights.unlink):
        damage()
        assert compiler.main([str(path)]) == 1
        assert "cannot read the weight 'w' from 'net.data'" in capsys.readouterr().err


def unary(body, result="float[2,2]", argument="float[2,2]"):
    return lambda path: write_text(path, f"({argument} x) => ({result} y) {{ {body} }}")


BAD_FILES = {
    "not a whole ONNX model: Error parsing": lambda path: path.write_text("func.func @f()"),
    "it has no graph": lambda path: path.write_bytes(b""),
    "the input 'x' has a dynamic shape": unary("y = Relu(x)", argument="float[?,2]"),
    "the input 'x' has the type string": unary("y = Identity(x)", argument="string[2]"),
    "Nothing in layer 'y' is not supported: it is not valid": unary("y = Nothing(x)"),
    "Add in layer 'y' is not supported: it is not valid": unary("y = Add(x)"),
    "it belongs to 'other'": unary("y = other.Gelu(x)"),
    "nothing before it computes its input 'z'": unary("y = Add(x, z)"),
    "nothing computes the output 'y'": unary("z = Relu(x)"),
    "depends on the data": unary("y = NonZero(x)", "int64[2,?]"),
    "random numbers": unary("y = RandomUniformLike(x)"),
    "it computes in string": unary("y = Cast<to = 8>(x)", "string[2,2]"),
    "its scale depends on the data": unary("q, y, z = DynamicQuantizeLinear(x)", "float"),
    "control flow": unary(
        "y = If(x) <then_branch = a () => (bool t) { t = Not(x) },"
        " else_branch = b () => (bool e) { e = Identity(x) }>",
        "bool",
        "bool",
    ),
    "Det in layer 'y' is not supported": unary("y = Det(x)", "float"),
}


@pytest.mark.parametrize("message", BAD_FILES)
def test_a_bad_file_gets_one_message(message, path, capfd):
    BAD_FILES[message](path)
    assert compiler.main([str(path)]) == 1
    cause, fix = capfd.readouterr().err.splitlines()
    assert cause.startswith(f"{path}: error:") and message in cause and "help:" in fix
