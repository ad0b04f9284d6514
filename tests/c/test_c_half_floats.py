"""`_Float16` and `__bf16`, against the native run and the system's compiler."""

import ctypes
import subprocess

import ml_dtypes
import numpy as np
import pytest

import neura

SOURCE = """
typedef struct { HALF gain, bias; int count; } settings;
static const HALF steps[4] = {0.1, -2.5, 1e-6, 300};
static HALF clipped(HALF x, HALF most) { return x > most ? most : x; }

HALF filter(HALF x[64], HALF y[64], settings *s, double d[64], HALF most) {
  HALF sum = 0;
  for (int i = 0; i < 64; i++) {
    y[i] = clipped(x[i] * s->gain + steps[i % 4], most) / -s->bias;
    sum += y[i];
  }
  for (int i = 0; i < 64; i++) x[i] = (HALF)d[i] + (HALF)(i * s->count) + (int)x[i];
  s->bias = sum;
  return sum;
}
"""


def arguments(dtype):
    random = np.random.RandomState(0)
    settings = np.array((1.7, 0.3, 77), [("gain", dtype), ("bias", dtype), ("count", np.int32)])
    x = random.uniform(-9, 9, 64).astype(dtype)
    return [x, np.zeros_like(x), settings, random.uniform(-9, 9, 64)]


@pytest.mark.parametrize(
    ("half", "dtype"), [("_Float16", np.float16), ("__bf16", ml_dtypes.bfloat16)]
)
def test_the_native_run_agrees(half, dtype, tmp_path):
    (path := tmp_path / "filter.c").write_text(SOURCE.replace("HALF", half))
    compiled = neura.compile(path, schedule="none")
    given = {f"arg{n}": x for n, x in enumerate([*arguments(dtype), np.array(5, dtype)])}
    np.savez(tmp_path / "in.npz", **given)
    for inputs in (given, dict(np.load(tmp_path / "in.npz")), None):
        verdict = compiled.check(inputs)
        assert not verdict.differences and verdict.run.launches
    assert not compiled.diagnostics


def test_the_systems_compiler_agrees(tmp_path):
    caller = "void call(void *x, void *y, void *s, void *d) { filter(x, y, s, d, 5); }"
    (tmp_path / "filter.c").write_text(source := SOURCE.replace("HALF", "_Float16"))
    (tmp_path / "call.c").write_text(source + caller)
    command = ["cc", "-ffp-contract=off", "-shared", "-fPIC", "call.c", "-o", "call.so"]
    try:
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("needs a C compiler that has _Float16")
    theirs, ours = arguments(np.float16), arguments(np.float16)
    ctypes.CDLL(str(tmp_path / "call.so")).call(*(ctypes.c_void_p(x.ctypes.data) for x in theirs))
    neura.compile(tmp_path / "filter.c", schedule="none")(*ours, 5.0)
    assert [x.tobytes() for x in ours] == [x.tobytes() for x in theirs]
