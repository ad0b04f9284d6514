"""Runs whole pretrained networks on the simulator, and compares them with their frameworks.

    python -m benchmarks.networks [NETWORK ...] [--architecture-spec ARRAY ...] [--image PHOTO]

It needs the `torch` and `onnx` extras, and these packages: huggingface_hub, safetensors, pillow,
matplotlib, torchao, onnxruntime and transformers. The weights come from the model hub.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
import torch

import neura
from benchmarks.hardware import cpu_seconds
from examples.resnet18 import load_image, pretrained
from neura.sim.limits import MOST_CYCLES
from tests.networks.quantizing import quantize_pt2e, quantize_qdq, run_onnx, write_onnx

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
SENTENCE = "A small array runs a whole language model."
TOKENS = 16


def saved(module, inputs, folder):
    """The module as a file, its inputs, and what PyTorch makes of them in two ways."""
    path = folder / "network.pt2"
    torch.export.save(torch.export.export(module, inputs), path)
    with torch.backends.mkldnn.flags(enabled=False):
        other = module(*inputs).numpy()
    return path, [each.numpy() for each in inputs], module(*inputs).numpy(), other


def calibration(image):
    """The image, mirrored and moved. A real calibration would take hundreds of others."""
    return [each.roll(shift, 3) for each in (image, image.flip(3)) for shift in (-16, 16)]


def resnet18(image, folder):
    return saved(pretrained(), (image,), folder)


def resnet18_pt2e(image, folder):
    return saved(quantize_pt2e(pretrained(), calibration(image)), (image,), folder)


def resnet18_qdq(image, folder):
    floats = write_onnx(pretrained(), [image], folder / "floats.onnx")
    path = quantize_qdq(floats, calibration(image), per_channel=True)
    [other] = onnxruntime.InferenceSession(path).run(None, {"x0": image.numpy()})
    return path, [image.numpy()], run_onnx(path, image.numpy())[0], other


class Encoder(torch.nn.Module):
    """A model of `transformers` that takes and gives plain tensors."""

    def __init__(self, bert):
        super().__init__()
        self.bert = bert

    def forward(self, tokens, mask):
        return self.bert(input_ids=tokens, attention_mask=mask).last_hidden_state


def minilm(image, folder):
    from transformers import AutoModel, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(ENCODER)
    text = tokenizer(SENTENCE, padding="max_length", max_length=TOKENS, return_tensors="pt")
    inputs = text.input_ids.int(), text.attention_mask.int()
    return saved(Encoder(AutoModel.from_pretrained(ENCODER)).eval(), inputs, folder)


NETWORKS = {each.__name__: each for each in (resnet18, resnet18_pt2e, resnet18_qdq, minilm)}


def top_five(scores):
    return np.argsort(-scores.ravel(), kind="stable")[:5].tolist()


def measure(path, inputs, expected, other, architecture, whole_report):
    """`other` is the framework's result with other kernels, which shows what rounding does."""
    started = cpu_seconds()
    compiled = neura.compile(path, architecture=architecture)
    compiling = cpu_seconds() - started
    print(f"  compiled in {compiling:.0f} s of CPU", flush=True)
    for diagnostic in compiled.diagnostics:
        print(f"  {diagnostic}", flush=True)
    found = compiled(*inputs, max_cycles=MOST_CYCLES)
    report = compiled.report
    print(f"  simulated in {cpu_seconds() - started - compiling:.0f} s of CPU")
    share = report.host_cycles / report.total_cycles
    print(f"  {report.total_cycles:,} cycles, {share:.2%} of them on the host")
    print(f"  the host computed {report.scene.run.host_arithmetic:,} ops on data")
    ours, theirs, largest = (
        np.abs(x).max() for x in (found - expected, other - expected, expected)
    )
    print(
        f"  outputs reach {largest:.3g}, and differ from the framework's by {ours:.2g}; "
        f"its other kernels differ by {theirs:.2g}"
    )
    if expected.ndim == 2:
        print(f"  top five {top_five(found)}; the framework's {top_five(expected)}")
    if whole_report:
        print(report)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("networks", nargs="*", metavar="NETWORK", help=", ".join(NETWORKS))
    parser.add_argument("--architecture-spec", nargs="+", default=["counter_4x4", "silicon_4x4"])
    parser.add_argument("--image", help="by default, the portrait among matplotlib's samples")
    parser.add_argument("--report", action="store_true", help="print each run's whole report")
    options = parser.parse_args()
    if unknown := set(options.networks) - set(NETWORKS):
        parser.error(f"there is no network {min(unknown)}")
    if options.image is None:
        from matplotlib.cbook import get_sample_data

        options.image = get_sample_data("grace_hopper.jpg", asfileobj=False)
    for name in options.networks or NETWORKS:
        with tempfile.TemporaryDirectory() as folder:
            with torch.no_grad():
                case = NETWORKS[name](load_image(options.image), Path(folder))
            for architecture in options.architecture_spec:
                print(f"{name} on {architecture}", flush=True)
                measure(*case, architecture, options.report)


if __name__ == "__main__":
    main()
