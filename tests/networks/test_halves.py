"""Networks in float16 and bfloat16, against PyTorch in float64."""

import copy

import ml_dtypes
import numpy as np
import onnx
import pytest
import torch
from torch import nn

import neura
from tests.networks.quantizing import write_onnx
from tests.networks.running import read, run, sample, save

DTYPES = {torch.float16: np.float16, torch.bfloat16: ml_dtypes.bfloat16}
halves = pytest.mark.parametrize("half", DTYPES, ids=str)


def assert_rounded(found, module, x):
    """Within one last place of the largest result."""
    with torch.no_grad():
        exact = copy.deepcopy(module).double()(x.double()).numpy()
    assert found.dtype == DTYPES[x.dtype]
    error = torch.finfo(x.dtype).eps * np.abs(exact).max()
    np.testing.assert_allclose(found.astype(float), exact, rtol=0, atol=error)


@halves
def test_a_module_runs_on_the_array(half):
    torch.manual_seed(0)
    layers = nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2), nn.ReLU(), nn.Flatten(), nn.Linear(32, 4)
    module, x = nn.Sequential(*layers).eval().to(half), sample(1, 1, 6, 6).to(half)
    array = x.float().numpy().astype(DTYPES[half])
    compiled = neura.compile(module, example_inputs=(array,), schedule="none")
    assert_rounded(compiled(x), module, x)
    verdict = compiled.check({"arg0": array})
    assert not verdict.differences
    assert verdict.run.host_arithmetic < verdict.reference.host_arithmetic / 10


class Sums(nn.Module):
    """Each is far off if it is kept in a half float."""

    def __init__(self):
        super().__init__()
        self.linear, self.norm = nn.Linear(2048, 4), nn.InstanceNorm1d(1)

    def forward(self, x):
        sums = x.mean(2), x.cumsum(2)[..., -1] / 2048, nn.functional.avg_pool1d(x, 1024)[0]
        ends = self.linear(x), self.norm(x), x.log_softmax(2) / 8
        return torch.cat([*sums, *(each[0, :, :4] for each in ends)], 1)


@halves
@pytest.mark.parametrize("suffix", [".pt2", ".onnx"])
def test_long_sums_keep_their_precision(half, suffix, tmp_path):
    torch.manual_seed(0)
    module, x = Sums().eval().to(half), (sample(1, 1, 2048) + 2).to(half)
    if suffix == ".pt2":
        path = save(module, [x], tmp_path / "sums.pt2")
    else:
        model = onnx.load(path := write_onnx(module, [x], tmp_path / "sums.onnx"))
        model.opset_import[0].version = 22  # The first in which pools and norms take bfloat16.
        onnx.save(model, path)
    assert_rounded(run(read(path), x.float().numpy().astype(DTYPES[half])), module, x)


def test_a_quantiser_on_half_floats_is_refused(tmp_path):
    text = """<ir_version: 10, opset_import: ["": 19]> main (float16[4] x) => (int8[4] y)
      <float16 scale = {15360}, int8 zero = {0}> { y = QuantizeLinear(x, scale, zero) }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "net.onnx")
    with pytest.raises(neura.NeuraError, match="it works on half floats"):
        read(tmp_path / "net.onnx")
