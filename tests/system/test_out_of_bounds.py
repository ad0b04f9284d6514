"""An access out of bounds faults in the bundle itself, in the program's terms."""

import numpy as np
import pytest

from neura.errors import NeuraError
from tests.support import COUNTERS, NO_COUNTERS, compile_text, i32

SCRATCHPAD = COUNTERS + "scratchpad: {}\n"

SHIFTED = """func.func @f(%a: memref<6x8xi32>, %b: memref<6x8xi32>, %k: index) {
  affine.for %i = 1 to 5 { affine.for %j = 0 to 6 {
    %x = affine.load %a[FROM] : memref<6x8xi32>
    affine.store %x, %b[TO] : memref<6x8xi32>
  } }
  return }"""


@pytest.mark.parametrize("spec", [COUNTERS, SCRATCHPAD], ids=["lone", "scratchpad"])
@pytest.mark.parametrize("access", ["FROM", "TO"])
@pytest.mark.parametrize(
    ("subscripts", "shift", "message"),
    [
        ("%i, %j + symbol(%k)", 3, "index 8 in dimension 1, of size 8"),
        ("%i + symbol(%k), %j", -2, "index -1 in dimension 0, of size 6"),
        ("%i + 2, %j + 1", 0, "index 6 in dimension 0, of size 6"),
    ],
)
def test_the_index_is_named(spec, access, subscripts, shift, message):
    text = SHIFTED.replace(access, subscripts).replace("FROM", "%i, %j").replace("TO", "%i, %j")
    compiled = compile_text(text, spec)
    assert compiled.bundle.kernels
    with pytest.raises(NeuraError, match=f"access out of bounds: {message}"):
        compiled(*np.zeros((2, 6, 8), np.int32), shift)


GATHER = """func.func @f(%a: memref<8xi32>, %at: memref<4xindex>, %b: memref<4xi32>) {
  affine.for %i = 0 to 4 {
    %k = affine.load %at[%i] : memref<4xindex>
    %x = memref.load %a[%k] : memref<8xi32>
    affine.store %x, %b[%i] : memref<4xi32>
  }
  return }"""


def test_an_index_from_data_is_named_on_a_system():
    with pytest.raises(NeuraError, match="index 11 in dimension 0, of size 8"):
        compile_text(GATHER, SCRATCHPAD)(i32(*range(8)), np.array([0, 11, 2, 3]), i32(0, 0, 0, 0))


VIEW = "memref<4xi32, strided<[1], offset: ?>>"
SUBVIEW = f"%v = memref.subview %a[%at] [4] [1] : memref<16xi32> to {VIEW}"
CAST = f"""%v = memref.reinterpret_cast %a to offset: [%at], sizes: [4], strides: [1]
  : memref<16xi32> to {VIEW}"""


def through_view(before, inside, end):
    return f"""func.func @f(%a: memref<16xi32>, %start: index, %n: index) {{
      {before.replace("%at", "%start")}
      affine.for %i = 0 to {end} {{
        {inside.replace("%at", "%i")}
        %x = affine.load %v[%i] : {VIEW}
        affine.store %x, %a[%i + 10] : memref<16xi32>
      }}
      return }}"""


views = pytest.mark.parametrize(
    ("before", "inside", "copied"),
    [(SUBVIEW, "", [2, 3, 4, 5]), ("", SUBVIEW, [0, 2, 4, 6]), ("", CAST, [0, 2, 4, 6])],
    ids=["shared", "moving", "cast"],
)


@views
@pytest.mark.parametrize("spec", [COUNTERS, NO_COUNTERS, SCRATCHPAD], ids=["a", "b", "c"])
def test_an_access_that_leaves_a_folded_view_faults(before, inside, copied, spec):
    compiled, a = compile_text(through_view(before, inside, "%n"), spec), i32(*range(16))
    compiled(a, 2, 4)
    assert a[10:14].tolist() == copied
    with pytest.raises(NeuraError, match="access out of bounds: an index is outside of its view"):
        compiled(a, 2, 5)


@views
def test_an_access_that_surely_stays_in_its_view_costs_no_check(before, inside, copied):
    compiled, a = compile_text(through_view(before, inside, 4)), i32(*range(16))
    compiled(a, 2, 0)
    assert a[10:14].tolist() == copied
    [kernel] = compiled.bundle.kernels.values()
    assert "sel" not in [op.opcode for op in kernel.ops]
