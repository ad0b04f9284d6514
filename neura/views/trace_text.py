"""A window of a run as text."""

from collections.abc import Iterator

from neura.isa.kernel import MOVE
from neura.isa.operands import spell
from neura.isa.types import WIDTH, Constant
from neura.sim.trace import Event, Trace
from neura.views.flow import Origins
from neura.views.moments import Moment, moments
from neura.views.names import Names
from neura.views.scene import Scene

_HOST = {"config": "configures {}", "launch": "launches {}", "wait": "waits"}


def trace_text(scene: Scene, trace: Trace) -> str:
    bundle = scene.bundle
    types: dict[tuple[str, int], str | None] = {}
    for kernel in bundle.kernels.values():
        origins = Origins(kernel, bundle.arch.arrays[kernel.array])
        for instruction in kernel.instructions:
            origin = origins.of_value(instruction)
            types[kernel.name, id(instruction)] = origin.type if origin else None
    parts = [f"# cycles {trace.cycles.start}:{trace.cycles.stop}"]
    parts += ("\n".join(_lines(moment, types, scene.names)) for moment in moments(trace))
    if trace.fault:
        parts.append(f"fault: {trace.fault.diagnostic.cause}")
    return "\n".join(parts) + "\n"


def _lines(moment: Moment, types: dict[tuple[str, int], str | None], names: Names) -> Iterator[str]:
    host = _HOST[moment.host.kind].format(moment.host.name) if moment.host else "runs"
    yield f"cycle {moment.cycle}: host {host}"
    for array, span in sorted(moment.transfers.items()):
        yield f"  array {array}: {span.kind} {names.of_transfer(span.name)}"
    for array, span in moment.kernels.items():
        beat = moment.beats.get(array)
        yield f"  array {array}: {span.name} " + ("stalls" if beat is None else f"cycle {beat}")
        events = [event for event in moment.events if event.kernel.array == array]
        for event in sorted(
            events, key=lambda event: (event.step.of.tile, not event.step.instruction)
        ):
            if event.step.instruction or event.step.reaches:
                yield _line(event, types[event.kernel.name, id(event.step.of)], names)


def _value(type: str | None, word: int) -> str:
    return str(Constant(type, word & ((1 << WIDTH[type]) - 1))) if type else f"{word:#x}"


def _line(event: Event, type: str | None, names: Names) -> str:
    instruction, op = event.step.of, event.step.instruction
    if op:
        operands = (
            names.of_operand(event.kernel, op, source.place)
            if kind == "buffer"
            else _value(kind, word)
            for source, kind, word in zip(op.sources, op.types, event.operands)
        )
        text = f"{op.opcode} {', '.join(operands)}".rstrip()
    elif instruction.opcode == MOVE and event.step.time == instruction.time:
        verb = "pass" if instruction.passes else "move"
        text = f"{verb} {spell(instruction.sources[0].place, instruction.tile)}"
    else:
        text = f"late {instruction.opcode.replace(MOVE, 'move')}"
    if not op or op.type:
        text += f" = {_value(type, event.result)}"
    if event.step.reaches:
        text += " -> " + ", ".join(spell(place, instruction.tile) for place in event.step.reaches)
    line = f"  # line {op.location.line}" if op and op.location else ""
    return f"    ({instruction.tile[0]},{instruction.tile[1]}) i={event.iteration} {text}{line}"
