"""These tests need the frameworks. `test_missing_extras.py` is for when there are none."""

from importlib.util import find_spec
from pathlib import Path

if not all(map(find_spec, ("torch", "torch_mlir", "torchao", "onnx", "onnxruntime"))):
    collect_ignore = {path.name for path in Path(__file__).parent.glob("test_*.py")}
    collect_ignore.remove("test_missing_extras.py")
