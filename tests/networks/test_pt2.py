"""Programs that `torch.export.save` wrote."""

import zipfile

import numpy as np
import pytest
import torch
from torch import nn

import neura
from examples.resnet18 import ResNet18
from neura.frontend.pytorch import lower_pt2
from neura.tools import compiler, opt
from tests.networks.running import count, read, run, sample, save

X = sample(2, 16)


@pytest.fixture
def path(tmp_path):
    torch.manual_seed(0)
    return save(nn.Sequential(nn.Linear(16, 8), nn.GELU()).eval(), [X], tmp_path / "net.pt2")


def test_the_commands_compile_it_and_read_back_what_they_print(path, tmp_path):
    expected = torch.export.load(path).module()(X).detach().numpy()
    compiled = neura.compile(path, architecture="counter_4x4")
    np.testing.assert_allclose(compiled(X), expected, atol=1e-6)
    assert opt.main([str(path), "-o", str(tmp_path / "net.mlir")]) == 0
    printed = neura.compile(tmp_path / "net.mlir", schedule="none")
    np.testing.assert_allclose(printed(X), expected, atol=1e-6)


def test_weights_never_become_text(tmp_path):
    layer = nn.Embedding(5000, 8)
    lowered = lower_pt2(str(save(layer, [torch.tensor([1, 2])], tmp_path / "net.pt2")))
    assert len(lowered.text) < 5000
    assert list(lowered.weights.values()) == [layer.weight.detach().numpy().tobytes()]


def test_batch_norms_are_folded_into_a_small_resnet(tmp_path):
    torch.manual_seed(0)
    network, x = ResNet18(width=2, classes=4), sample(1, 3, 32, 32)
    network(sample(4, 3, 32, 32, seed=1) * 3 + 1)  # Training moves the running figures.
    module = read(save(network.eval(), [x], tmp_path / "net.pt2"))
    np.testing.assert_allclose(run(module, x), network(x).detach(), atol=1e-5)
    assert count(module, "arith.subf") == 0


def _flip_a_weight(path):
    data = bytearray(path.read_bytes())
    with zipfile.ZipFile(path) as archive:
        weight = archive.read(next(name for name in archive.namelist() if "weight_0" in name))
    data[data.index(weight)] ^= 1
    path.write_bytes(data)


BAD_FILES = {
    "cannot read the file": lambda path: path.unlink(),
    "not a whole archive": lambda path: path.write_bytes(path.read_bytes()[:2000]),
    "in it is damaged": _flip_a_weight,
    "cannot load this file": lambda path: torch.save({"weight": X}, path),
    "has the dynamic shape": lambda path: save(
        nn.ReLU(), [X], path, dynamic_shapes=({0: torch.export.Dim("batch")},)
    ),
    "changes its own state": lambda path: save(nn.BatchNorm1d(16), [X], path),
    "has the type torch.complex64": lambda path: save(nn.Tanh(), [X.cfloat()], path),
}


@pytest.mark.parametrize("message", BAD_FILES)
def test_a_bad_file_gets_one_message(message, path, capfd):
    BAD_FILES[message](path)
    capfd.readouterr()
    assert compiler.main([str(path)]) == 1
    cause, fix = capfd.readouterr().err.splitlines()
    assert cause.startswith(f"{path}: error:") and message in cause and "help:" in fix
