"""Quantises and exports networks with their frameworks' own tools."""

import warnings

import numpy as np
import torch


def quantize_pt2e(module, samples):
    """PyTorch's flow: unsigned activations, and weights with a scale for each channel."""
    from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e
    from torchao.quantization.pt2e.quantizer import x86_inductor_quantizer as x86

    quantizer = x86.X86InductorQuantizer()
    quantizer.set_global(x86.get_default_x86_inductor_quantization_config())
    observed = prepare_pt2e(torch.export.export(module.eval(), (samples[0],)).module(), quantizer)
    for sample in samples:
        observed(sample)
    return convert_pt2e(observed)


def write_onnx(module, inputs, path, **options):
    names = [f"x{n}" for n in range(len(inputs))]
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module.eval(), tuple(inputs), path, input_names=names, dynamo=False, **options
        )
    return path


def quantize_qdq(path, samples, **options):
    """ONNX Runtime's flow. Gives the path of the new file."""
    from onnxruntime.quantization import CalibrationDataReader, quantize_static

    class Samples(CalibrationDataReader):
        feeds = ({"x0": np.asarray(sample)} for sample in samples)

        def get_next(self):
            return next(self.feeds, None)

    quantized = path.with_suffix(".int8.onnx")
    quantize_static(path, quantized, Samples(), **options)
    return quantized


def run_onnx(path, *inputs):
    """Op by op, as the file says. The runtime's own integer kernels depend on the processor."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options)
    return session.run(None, {x.name: value for x, value in zip(session.get_inputs(), inputs)})
