"""These tests need the frameworks. `test_missing_extras.py` is for when there are none."""

from importlib.util import find_spec

if not all(map(find_spec, ("torch", "torch_mlir", "torchao", "onnx", "onnxruntime"))):
    collect_ignore = ["test_halves.py", "test_integers.py", "test_onnx.py", "test_pt2.py"]
