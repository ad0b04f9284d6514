"""PyTorch modules on the simulator, against PyTorch."""

import numpy as np
import pytest

import neura
from neura.dialects.location import location_of
from neura.errors import NeuraError
from neura.frontend.pytorch import lower_module
from tests.frontend.reading import read

torch = pytest.importorskip("torch")
pytest.importorskip("torch_mlir")
nn = torch.nn


class Calls(nn.Module):
    """A function of the inputs, and then of constants, which are buffers outside the state."""

    def __init__(self, function, *constants):
        super().__init__()
        self.function = function
        for n, constant in enumerate(constants):
            self.register_buffer(f"constant{n}", constant, persistent=False)

    def forward(self, *inputs):
        return self.function(*inputs, *self.buffers())


def sample(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def check(module, *shapes, schedule="none", architecture=None):
    """Compiles for one input and runs on another."""
    with torch.no_grad():
        for n, weight in enumerate(module.parameters()):
            weight.copy_(sample(*weight.shape, seed=n + 9) / 2)
    compiled = neura.compile(
        module,
        example_inputs=[sample(*shape).numpy() for shape in shapes],
        schedule=schedule,
        architecture=architecture,
    )
    inputs = [sample(*shape, seed=n + 1) for n, shape in enumerate(shapes)]
    arrays = [each.numpy().copy() for each in inputs]
    found = compiled(*arrays)
    for array, tensor in zip(arrays, inputs):
        np.testing.assert_array_equal(array, tensor.numpy())
    with torch.no_grad():
        expected = module.eval()(*inputs)
    if not isinstance(expected, tuple):
        found, expected = (found,), (expected,)
    for ours, theirs in zip(found, expected, strict=True):
        torch.testing.assert_close(torch.as_tensor(ours), theirs, rtol=1e-4, atol=1e-5)
    return compiled


def test_activations_run_on_an_array_without_their_units():
    layers = nn.Sequential(nn.GELU(), nn.Tanh(), nn.Sigmoid(), nn.LogSoftmax(dim=0))
    compiled = check(layers, (4, 32), architecture="counter_4x4")
    assert not compiled.diagnostics
    assert compiled.approximation.ops == ["math.erf", "math.exp", "math.log", "math.tanh"]
    verdict = compiled.check()
    assert not verdict.differences and not verdict.drift


def test_a_small_mlp():
    mlp = nn.Sequential(nn.Linear(8, 12), nn.ReLU(), nn.Dropout(), nn.Linear(12, 4))
    compiled = check(mlp, (2, 8), schedule="auto")
    assert compiled.bundle.kernels and not compiled.diagnostics


def test_a_small_convolutional_network():
    norm = nn.BatchNorm2d(2)
    norm.running_mean, norm.running_var = sample(2), sample(2, seed=1).exp()
    network = nn.Sequential(
        *(nn.Conv2d(1, 2, 3, padding=1), norm, nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(18, 4), nn.Softmax(1)),
    )
    compiled = check(network, (1, 1, 6, 6), schedule="auto")
    assert compiled.bundle.kernels and not compiled.diagnostics


MODULES = {
    "in place": (nn.ReLU(inplace=True), (2, 3)),
    "views as results": (Calls(lambda x: (x, x.T, x[:, ::2], x.flatten())), (2, 4)),
    "other types": (Calls(lambda x, y: (x.sum(), y.argmax(1), x > y, x.double())), (2, 3), (2, 3)),
    "constants": (Calls(lambda x, k: (torch.cat([k, x]), k, k.T + 1), sample(2, 3)), (1, 3)),
    "indexing": (Calls(lambda x, at: x[at], torch.tensor([-1, 0])), (3, 2)),
    "reciprocal of zero": (Calls(lambda x: (x - x).reciprocal()), (3,)),
    "scan": (Calls(lambda x: x.cumsum(1) + x), (2, 3)),
    "depthwise": (nn.Sequential(nn.Conv2d(2, 2, 3, 2, groups=2), nn.AvgPool2d(2)), (1, 2, 5, 5)),
    "normalization": (nn.Sequential(nn.LayerNorm(4), nn.GELU(), nn.LogSoftmax(1)), (2, 4)),
}


@pytest.mark.parametrize("name", MODULES)
def test_other_modules(name):
    check(*MODULES[name])


def test_the_module_keeps_its_mode_and_its_weights_are_not_copied_at_run_time():
    module = nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1d(3), nn.Linear(3, 3).eval())
    text = lower_module(module, (sample(2, 3),)).text
    assert [layer.training for layer in module] == [True, True, False]
    assert not any(op in text for op in ("memref.copy", "linalg.transpose", "math.sqrt"))
    assert "%linear_0 = memref.alloc" in text


def test_loops_point_at_the_line_of_python():
    module = Calls(lambda x: x + 1)
    [loop] = (op for op in read(lower_module(module, [sample(3)]).text).walk() if "for" in op.name)
    assert location_of(loop).file == __file__


class Counts(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("calls", torch.zeros(1))

    def forward(self, x):
        return x + self.calls.add_(1)


REFUSED = {
    r"test_modules.py.*aten.lgamma.* in layer '1' \(Calls\) is not supported": nn.Sequential(
        nn.ReLU(), Calls(torch.lgamma)
    ),
    "aten.nonzero.* depends on the data": Calls(torch.nonzero),
    "aten.rand_like.* random": Calls(torch.rand_like),
    "aten._linalg_check_errors.* not a pure operator": Calls(torch.linalg.inv),
    "computes in torch.complex64": Calls(lambda x: x.cfloat().abs()),
    "output 0 of Calls has the type torch.uint8": Calls(lambda x: x.byte()),
    "output 1 of Calls is None": Calls(lambda x: (x, None)),
    "Counts changes its own state 'calls'": Counts(),
    "test_modules.py.*torch.export failed on Calls": Calls(lambda x: x if x.sum() > 0 else -x),
    "torch.export failed on Linear": nn.Linear(5, 2),
    "expected a torch.nn.Module": torch.relu,
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals_name_their_cause_and_print_nothing(message, capfd):
    with pytest.raises(NeuraError, match=message):
        lower_module(REFUSED[message], (sample(3, 3),))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("inputs", [sample(3), ([1.0],), (sample(3).cfloat(),), (np.array(["a"]),)])
def test_bad_example_inputs(inputs):
    with pytest.raises(NeuraError, match=r"example.input"):
        lower_module(nn.ReLU(), inputs)
