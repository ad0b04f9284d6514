"""Small programs and systems, and a way to run one on the other."""

from pathlib import Path

from neura import Schedule
from neura.passes.schedule_tasks import ScheduleTasksAsGiven
from tests.support import compile_text

LARGE = Path(__file__).parents[2] / "benchmarks" / "large"
ONE = "support_counter: true\n"
QUAD = ONE + "multi_cgra_defaults: {rows: 2, columns: 2}\n"


def scratchpad(size, banks=16):
    return f"scratchpad: {{bytes: {size}, banks: {banks}}}\n"


def large(name, **sizes):
    """A program of the benchmark with other sizes: `n128=16` turns each 128 into 16."""
    text = (LARGE / f"{name}.mlir").read_text()
    for old, new in sizes.items():
        text = text.replace(old[1:], str(new))
    return text


def function(arguments, *loops):
    return f"func.func @f({arguments}) {{\n" + "\n".join(loops) + "\nreturn\n}"


def doubling(source, target, size=256, at="%i"):
    type = f"memref<{size}xi32>"
    return f"""affine.for %i = 0 to {size} {{
      %v = affine.load %{source}[{at}] : {type}
      %w = arith.addi %v, %v : i32
      affine.store %w, %{target}[%i] : {type} }}"""


def filtering(source, target, size=1024):
    """A recurrence of several ops, which no array can share with another."""
    type = f"memref<{size}xi32>"
    return f"""affine.for %i = 1 to {size} {{
      %v = affine.load %{source}[%i] : {type}
      %p = affine.load %{target}[%i - 1] : {type}
      %q = arith.muli %p, %p : i32
      %r = arith.xori %q, %v : i32
      %s = arith.addi %r, %p : i32
      affine.store %s, %{target}[%i] : {type} }}"""


def buffers(names, size):
    return ", ".join(f"%{name}: memref<{size}xi32>" for name in names)


def tapering(names, size):
    """`a` passes through ever smaller allocations with these `names` to `z`, each time reversed."""
    sizes = {name: size - 16 * n for n, name in enumerate(f"a{names}z")}
    types = {name: f"memref<{n}xi32>" for name, n in sizes.items()}
    stages = [
        doubling(source, target, sizes[target], f"{sizes[target]} - %i").replace(
            types[target], types[source], 1
        )
        for source, target in zip(f"a{names}", f"{names}z")
    ]
    made = (f"%{name} = memref.alloc() : {types[name]}" for name in names)
    return function(f"%a: {types['a']}, %z: {types['z']}", *made, *stages)


def scheduled(text, spec, *directives, auto=False, **estimates):
    schedule = Schedule(auto).estimate(**estimates)
    for kind, fields in directives:
        schedule.add(kind, **fields)
    return compile_text(text, spec, schedule=ScheduleTasksAsGiven("given", given=schedule))


def checked(compiled, inputs=None):
    verdict = compiled.check(inputs)
    assert not verdict.differences
    return verdict.run


def spans_of(compiled, kind, array):
    """In its latest run."""
    return [x for x in compiled.report.scene.profile.spans if (x.kind, x.array) == (kind, array)]


def overlap_of(compiled, first, second):
    """The cycles in which two kinds of work, each given as (kind, array), go on together."""
    a, b = spans_of(compiled, *first), spans_of(compiled, *second)
    return sum(max(min(x.end, y.end) - max(x.start, y.start), 0) for x in a for y in b)
