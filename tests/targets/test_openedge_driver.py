"""The C that is written for OpenEdgeCGRA's host, run against the interpreter."""

import ctypes
import subprocess

import numpy as np
import pytest

from neura.targets.openedge.encoding import CONTEXT_WORDS
from neura.targets.openedge.interpreter import Machine
from tests.c.running import needs_gcc
from tests.targets.running import export, run

pytestmark = needs_gcc

LOOP = "for (int i = 0; i < n; i++) a[i] = (a[i] ^ t[i & 3]) + (i > {0} ? {0} : 70000);"
PROGRAM = f"""
static const int t[4] = {{3, 1, 4, 1}};
int f(int *a, int n) {{
  {" ".join(LOOP.format(n) for n in range(1, 5))}
  int kept = 0;
  for (int i = 1; i < n; i++) if (a[i] & 1) a[kept++] = a[i - 1];
  return kept;
}}"""

MAIN = """
#include "neura_program.h"
struct { neura_device device; int32_t a[9], result; char arena[NEURA_ARENA_BYTES]; } memory;
const int memory_bytes = sizeof memory;
static uint32_t address(void *context, const void *at) {
  (void)context;
  return (uint32_t)(4096 + ((const char *)at - (const char *)&memory));
}
int run(int32_t *a, void (*context)(void *, uint32_t, uint32_t),
        void (*reg)(void *, uint32_t, uint32_t), int (*wait)(void *)) {
  const neura_platform platform = {0, context, reg, wait, address};
  for (int n = 0; n < 9; n++) memory.a[n] = a[n];
  neura_open(&memory.device, &platform, memory.arena, sizeof memory.arena);
  if (neura_run(&memory.device, neura_dense(memory.a, 1, (int64_t[]){9}), 9, &memory.result))
    return -1;
  for (int n = 0; n < 9; n++) a[n] = memory.a[n];
  return memory.result;
}"""


class Array:
    """As the circuit does, it keeps a kernel's instructions while its id is launched again."""

    def __init__(self, memory):
        self.memory, self.context, self.registers = memory, [0] * CONTEXT_WORDS, {}
        self.machine, self.id, self.cycles = None, 0, []

    def wait(self, _):
        if self.id != self.registers[4]:
            self.machine, self.id = Machine(self.context, self.memory, base=4096), self.registers[4]
        pointers = ([self.registers.get(first + 8 * c, 0) for c in range(4)] for first in (8, 12))
        self.cycles.append((self.id, self.machine.launch(self.id, *pointers).execution))
        return 0


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder, exported = tmp_path_factory.mktemp("driver"), export(PROGRAM, "openedge", "f.c")
    for name, data in {**exported.files, "main.c": MAIN.encode()}.items():
        (folder / name).write_bytes(data)
    flags = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "-shared", "-fPIC"]
    subprocess.run(["gcc", *flags, *folder.glob("*.c"), "-o", folder / "f.so"], check=True)
    return exported, ctypes.CDLL(str(folder / "f.so"))


def run_c(library, a, wait=None):
    size = ctypes.c_int.in_dll(library, "memory_bytes").value
    array = Array(np.ctypeslib.as_array((ctypes.c_uint8 * size).in_dll(library, "memory")))
    write = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_uint32, ctypes.c_uint32)
    result = library.run(
        ctypes.c_void_p(a.ctypes.data),
        write(lambda _, index, word: array.context.__setitem__(index, word)),
        write(lambda _, offset, value: array.registers.__setitem__(offset, value)),
        ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(wait or array.wait),
    )
    return result, array


def test_the_c_does_what_the_simulation_does(built):
    exported, library = built
    a = np.arange(9, dtype=np.int32) ** 2
    simulated = run(exported, a, np.int32(9))
    result, array = run_c(library, a)
    assert "context_1.hex" in exported.files, "the kernels should need several images"
    assert (result, a.tolist()) == tuple(simulated.outputs[x].tolist() for x in ("result0", "arg0"))
    assert sum(cycles for id, cycles in array.cycles if id != 15) == simulated.cycles.fabric


def test_a_platform_can_give_up(built):
    assert run_c(built[1], np.zeros(9, np.int32), wait=lambda _: 1)[0] == -1
