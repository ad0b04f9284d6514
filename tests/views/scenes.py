"""Small programs as scenes, with the arguments that they ran on."""

from functools import cache
from pathlib import Path

from neura.analysis.tasks import describe_tasks
from neura.arch.reader import load_architecture, parse_architecture
from neura.frontend.context import make_context
from neura.frontend.parser import parse_module
from neura.isa.bundle import parse_bundle
from neura.passes.generate_code import generate_bundle
from neura.passes.pipeline import default_pipeline
from neura.passes.schedule_tasks import ScheduleTasks
from neura.sim.machine import Machine
from neura.sim.made_inputs import make_inputs
from neura.views.scene import Scene

ROOT = Path(__file__).parents[2]
HOSTILE = "</script><b>"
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


@cache
def compiled(text, spec="counter_4x4", schedule="none", name="k.mlir"):
    """A scene without a run. `spec` is the name of a shipped array, or a file's text."""
    arch = parse_architecture(spec, "a.yaml") if ":" in spec else load_architecture(spec, print)
    ctx = make_context(arch)
    module = parse_module(ctx, text, f"folder/{name}")
    for each in default_pipeline(None, ScheduleTasks(schedule)):
        each.apply(ctx, module)
    bundle = parse_bundle(generate_bundle(ctx, module).files().__getitem__)
    return Scene(name, bundle, tasks=describe_tasks(module), sources={name: text})


@cache
def simulated(*program):
    scene = compiled(*program)
    machine = Machine(scene.bundle)
    arguments = make_inputs(machine, 10**9)
    run = machine.run(arguments)
    return Scene(scene.title, scene.bundle, run, True, scene.tasks, scene.sources), arguments
