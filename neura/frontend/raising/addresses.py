"""The instructions that make pointers: `alloca` and `getelementptr`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from neura.frontend.llvm.ir import Instruction, Operand
from neura.frontend.raising.allocation import allocate
from neura.frontend.raising.frames import Frame
from neura.frontend.raising.graph import Form
from neura.frontend.raising.integers import resized, value_of
from neura.frontend.raising.memory import Memory
from neura.frontend.raising.pointers import changed, moved
from neura.frontend.raising.subscripts import strides
from neura.frontend.raising.values import Fence, Pointer, Target, Value, number, pointer
from neura.isa.layout import BYTE, Array, Layout, Struct


class Addresses:
    """Those of one frame. `operand` gives an operand's value there."""

    def __init__(self, memory: Memory, frame: Frame, operand: Callable[[Operand], Value]) -> None:
        self.d, self.memory, self.frame, self._operand = memory.d, memory, frame, operand

    def _factors(self, operand: Operand, flag: str) -> list[Operand]:
        """Clang multiplies a variable-length array's sizes with `nuw`, and its rows with `nsw`."""
        routine = self.frame.routine
        made = routine.definitions.get(operand.value) if isinstance(operand.value, str) else None
        if not made or made.opcode != "mul" or made.flags != {flag} or routine.is_optimised:
            return []
        return made.operands if all(use in self.frame.registers for use in made.uses()) else []

    def _size(self, operand: Operand) -> Form:
        return value_of(self.d, number(self._operand(operand), "i64"))

    def alloca(self, instruction: Instruction) -> Pointer:
        frame, register = self.frame, str(instruction.result)
        routine, sizes = frame.routine, list(instruction.operands)
        while sizes and (factors := self._factors(sizes[0], "nuw")):
            sizes[:1] = factors
        place = routine.module.declared_at.get(routine.function.variables.get(register, ""))
        self.d.where = place or self.d.where
        object = self.memory.objects.get(
            (frame.path, register), routine.name_of(register) or "local"
        )
        entry = routine.function.blocks[routine.flow.entry]
        is_bytes = instruction.type == BYTE and register not in routine.function.variables
        if (is_bytes and sizes) or (not sizes and instruction not in entry.instructions):
            # This is C's `alloca`, whose blocks last until the function returns.
            count = self._size(instruction.operands[0]) if sizes else Form(1)
            return self.memory.heap.malloc(object, count * instruction.type.size)
        frame.locals.append(object)
        return allocate(self.d, object, instruction.type, [self._size(size) for size in sizes])

    def element(self, instruction: Instruction, values: list[Value]) -> Pointer:
        """What a `getelementptr` gives, fenced by each array that it indexes."""
        base, layout = pointer(values[0]), instruction.type
        indices = [Form.of(number(index, "i64")) for index in self._indices(values[1:])]
        if not indices:
            return base
        self.memory.use_as(base, layout)
        row = [
            self._size(x) * layout.size for x in self._factors(instruction.operands[1], "nsw")[1:]
        ]
        return changed(base, partial(self._descended, layout, indices, row[0] if row else None))

    def _indices(self, values: list[Value]) -> list[Value]:
        """A narrow index is extended with its sign."""
        refs = (number(value, "i64") for value in values)
        return [resized(self.d, ref, "i64", is_signed=True) for ref in refs]

    def _descended(
        self, layout: Layout, indices: list[Form], row: Form | None, at: Target
    ) -> Target:
        at = moved(at, indices[0] * layout.size)
        offset, fences = at.offset, list(at.fences)
        if row and row.value != 0 and self._has_rows_of(at, row):
            fences.append(Fence(offset, row, awaits_subscript=True))
        is_trusted = not self.frame.routine.is_optimised
        for index in indices[1:]:
            if isinstance(layout, Struct):
                member = layout.members[index.constant]
                offset, layout = offset + member.offset, member.type
                if is_trusted and isinstance(layout, Array) and layout.count > 1:
                    fences.append(Fence(offset, Form(layout.size), is_member=True))
            else:
                assert isinstance(layout, Array)
                if is_trusted and layout.count > 1:
                    fences.append(Fence(offset, Form(layout.size)))
                offset, layout = offset + index * layout.element.size, layout.element
        return replace(at, offset=offset, fences=tuple(fences))

    def _has_rows_of(self, target: Target, size: Form) -> bool:
        object = target.object
        return size in strides(self.d, object.sizes, object.element.size)[:-1]
