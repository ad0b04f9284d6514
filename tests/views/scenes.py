"""Small programs as scenes."""

from functools import cache
from pathlib import Path

from neura.api import compile_program
from neura.arch.reader import load_architecture, parse_architecture
from neura.passes.schedule_tasks import ScheduleTasks, ScheduleTasksAsGiven
from neura.schedule.reader import parse_schedule
from tests.support import without

ROOT = Path(__file__).parents[2]
HOSTILE = "</script><b>"
NO_TANH = without("tanh")
ONE_BANK = NO_TANH + "scratchpad: {bytes: 256, banks: 1}\n"
SLOW = "link_defaults: {latency: 2}\nfu_latencies: {mul: 3, add: 2}\n"

STAGES = """func.func @"</script><b>"(%x: memref<64xi32>, %y: memref<64xi32>, %n: memref<8xi32>) {
  %three = arith.constant 3 : i32  // <!-- <script> "quoted" &amp;
  %seven = arith.constant 7 : i32
  affine.for %i = 0 to 64 {
    %a = affine.load %x[%i] : memref<64xi32>
    %b = arith.muli %a, %a : i32
    %c = arith.addi %b, %three : i32
    affine.store %c, %y[%i] : memref<64xi32>
  }
  affine.for %i = 0 to 64 {
    %a = affine.load %y[%i] : memref<64xi32>
    %low = arith.andi %a, %seven : i32
    %at = arith.index_cast %low : i32 to index
    %old = memref.load %n[%at] : memref<8xi32>
    %new = arith.addi %old, %a : i32
    memref.store %new, %n[%at] : memref<8xi32>
  }
  return
}
"""

# xDSL drops the numbers from these names. Without `tanh`, the second loop is the host's.
NUMBERED = """func.func @f(%m_1: memref<16x16xf32>, %m_0: memref<16xf32>, %gain_2: f32) {
  %tmp_7 = memref.alloc() : memref<16xf32>
  %tmp_3 = memref.alloc() : memref<16xf32>
  affine.for %i = 0 to 16 {
    %a = affine.load %m_1[%i, 0] : memref<16x16xf32>
    %b = affine.load %m_1[0, %i] : memref<16x16xf32>
    %c = arith.addf %a, %b : f32
    affine.store %c, %tmp_7[%i] : memref<16xf32>
  }
  affine.for %i = 0 to 16 {
    %a = affine.load %tmp_7[%i] : memref<16xf32>
    %b = math.tanh %a : f32
    affine.store %b, %tmp_3[%i] : memref<16xf32>
  }
  affine.for %i = 0 to 16 {
    %a = affine.load %tmp_3[%i] : memref<16xf32>
    %b = arith.mulf %a, %gain_2 : f32
    affine.store %b, %m_0[%i] : memref<16xf32>
  }
  return
}
"""

ROWS = """func.func @rows(%x: memref<64xi32>, %n: index) {
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %8 = arith.constant 8 : index
  %k = arith.constant 1000 : i32
  scf.for %i = %0 to %n step %1 {
    %end = arith.remui %i, %8 : index
    scf.for %j = %0 to %end step %1 {
      %a = memref.load %x[%j] : memref<64xi32>
      %b = arith.divsi %k, %a : i32
      memref.store %b, %x[%j] : memref<64xi32>
    }
  }
  return
}
"""


def directives(*listed):
    return f"format_version: 1\ndirectives: [{', '.join(f'{{do: {x}}}' for x in listed)}]"


@cache
def program(text, spec="counter_4x4", schedule="none", name="k.mlir"):
    """`spec` and `schedule` are each a name, or a file's text."""
    arch = parse_architecture(spec, "a.yaml") if ":" in spec else load_architecture(spec, print)
    chosen = ScheduleTasks(schedule)
    if ":" in schedule:
        chosen = ScheduleTasksAsGiven("given", given=parse_schedule(schedule, "s.yaml"))
    found = compile_program(f"folder/{name}", arch, None, text, chosen)
    return found, found.report.scene


def compiled(*given, **named):
    """A scene without a run."""
    return program(*given, **named)[1]


@cache
def simulated(*given):
    """A scene with a run on seeded inputs."""
    found = program(*given)[0]
    found.check()
    return found.report.scene
