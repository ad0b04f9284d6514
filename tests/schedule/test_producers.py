"""`compute_at` and `store_at` on random pipelines, against the program as written."""

from hypothesis import given, settings
from hypothesis import strategies as st

from neura import Schedule
from neura.passes.schedule_tasks import ScheduleTasksAsGiven
from tests.support import compile_text

GRID = "memref<40x40xi32>"
taps = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), min_size=1, max_size=3)
subscripts = st.sampled_from(
    ["%y, %x", "%x, %y", "%y * 2, %x", "%y floordiv 2, 12 - %x", "%y + %x, %x mod 3"]
)


def stage(source, target, size, offsets, pattern):
    first, second = pattern.split(", ")
    lines = [
        f"affine.for %y = 0 to {size} {{ affine.for %x = 0 to {size} {{",
        "%s0 = arith.constant 1 : i32",
    ]
    for n, (dy, dx) in enumerate(offsets):
        lines.append(f"%v{n} = affine.load %{source}[{first} + {dy}, {second} + {dx}] : {GRID}")
        lines.append(f"%s{n + 1} = arith.subi %v{n}, %s{n} : i32")
    return "\n".join([*lines, f"affine.store %s{len(offsets)}, %{target}[%y, %x] : {GRID} }} }}"])


@settings(max_examples=60, derandomize=True, database=None, deadline=None)
@given(taps, taps, subscripts, st.tuples(st.integers(1, 6), st.integers(1, 6)), st.data())
def test_a_chain_of_producers_gives_the_same(early, late, pattern, sizes, data):
    text = f"""func.func @f(%a: {GRID}, %out: {GRID}) {{
      %p = memref.alloc() : {GRID}
      %q = memref.alloc() : {GRID}
      {stage("a", "p", 36, [(1, 0)], "%y, %x")}
      {stage("p", "q", 30, early, "%y, %x")}
      {stage("q", "out", 11, late, pattern)}
      return }}"""
    levels = ["out.y_outer", "out.x_outer", "out.y_inner", "out.x_inner"]
    schedule = Schedule().add("tile", loops=["out.y", "out.x"], sizes=sizes)
    for producer in "qp"[: data.draw(st.integers(1, 2))]:
        loops = [f"{producer}.y", f"{producer}.x"]
        first = data.draw(st.sampled_from([None, None, "tile", "unroll"]))
        if first == "tile":
            schedule.add("tile", loops=loops, sizes=[4, 3])
        elif first == "unroll":
            schedule.add("interchange", loops=loops[::-1]).add("unroll", loop=loops[0], factor=2)
        depth = data.draw(st.integers(0, len(levels) - 1))
        schedule.add("compute_at", stage=producer, loop=levels[depth])
        if data.draw(st.booleans()):
            schedule.add(
                "store_at", stage=producer, loop=data.draw(st.sampled_from(levels[: depth + 1]))
            )
        levels = levels[: depth + 1]
    spec = "tile_defaults: {fu_types: [add]}"
    assert (
        not compile_text(text, spec, schedule=ScheduleTasksAsGiven("given", given=schedule))
        .check()
        .differences
    )
