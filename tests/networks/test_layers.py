"""The report's figures by layer."""

import json

import pytest
import torch
from torch import nn

import neura
from neura.tools import compiler, opt, sim
from tests.networks.running import sample, save

X = sample(2, 32)
PRODUCTS = {"wide": 2 * 32 * 48, "narrow": 2 * 48 * 4}


class Two(nn.Module):
    def __init__(self):
        super().__init__()
        self.wide, self.narrow = nn.Linear(32, 48), nn.Linear(48, 4)

    def forward(self, x):
        return self.narrow(self.wide(x)).softmax(1)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    torch.manual_seed(0)
    return save(Two(), [X], tmp_path_factory.mktemp("layers") / "net.pt2")


@pytest.mark.parametrize("architecture", ["counter_4x4", "scratchpad_4x4", "silicon_4x4"])
def test_the_layers_add_up_to_the_run(path, architecture):
    compiled = neura.compile(path, architecture=architecture, schedule="none")
    compiled(X)
    report = compiled.report
    assert [layer.name for layer in report.layers] == ["wide", "narrow", "softmax"]
    assert sum(layer.cycles for layer in report.layers) == report.total_cycles
    assert sum(layer.host_cycles for layer in report.layers) == report.host_cycles
    moved = sum(layer.bytes_moved for layer in report.layers)
    assert moved == report.bytes_moved + report.direct_bytes
    ops = sum(kernel.ops * kernel.iterations for kernel in report.kernels)
    assert sum(layer.ops for layer in report.layers) == ops
    for layer, products in zip(report.layers, PRODUCTS.values()):
        # Unscheduled, a product takes an iteration, with two to four accesses of four bytes.
        assert products <= layer.cycles and 8 * products <= layer.bytes_accessed < 20 * products
        assert layer.utilisation == pytest.approx(layer.ops / 16 / layer.cycles, abs=1e-4)


def test_printed_ir_and_bundles_keep_the_layers(path, tmp_path, capsys):
    printed, bundle, report = (str(tmp_path / name) for name in ("n.mlir", "bundle", "r.json"))
    assert opt.main([str(path), "-o", printed]) == 0
    assert compiler.main([printed, "--schedule", "none", "-o", bundle]) == 0
    assert sim.main([bundle, "--report", report]) == 0
    text = capsys.readouterr().out
    layers = json.loads((tmp_path / "r.json").read_text())["layers"]
    assert len(layers) == 3 and "layer:" not in text
    for layer in layers:
        row = [layer["name"], f"{layer['cycles']:,}", f"{layer['host_cycles']:,}"]
        assert row in [line.split()[:3] for line in text.splitlines()]
