"""The C for a kernel: its entry in the driver's tables, and the function that launches it."""

from collections.abc import Iterator

from neura.arch.model import Architecture
from neura.encoding.assembler import Configuration
from neura.encoding.costs import launch_overhead, launch_value_width
from neura.encoding.launch_values import LaunchValue, Offset, Stride
from neura.hardware.firmware.scalars import c_type, signed, to_word
from neura.isa.kernel import Argument, Immediate, Kernel
from neura.isa.types import BufferType, Constant, byte_size


class Launch:
    """The kernel called `name` in C, whose records begin at `first_record` of the bitstream."""

    def __init__(
        self,
        name: str,
        kernel: Kernel,
        configuration: Configuration,
        first_record: int,
        arch: Architecture,
    ) -> None:
        self.name, self.kernel, self.configuration = name, kernel, configuration
        self._first_record, self._arch = first_record, arch
        self._is_local = not arch.reaches_home(kernel.array)

    def text(self) -> str:
        return "\n".join([*self._table(), "", *self._function()])

    def _table(self) -> Iterator[str]:
        kernel, configuration = self.kernel, self.configuration
        array = self._arch.arrays[kernel.array]
        extents = [f"{{{extent.first}, {extent.length}}}" for extent in configuration.extents]
        yield f"static const neura_extent {self.name}_extents[] = {{"
        yield from (f"    {', '.join(extents[n : n + 9])}," for n in range(0, len(extents), 9))
        yield "};"
        yield f"static const neura_kernel {self.name} = {{"
        slots, tiles = array.ctrl_mem_items, len(array.tiles)
        yield f"    .array = {kernel.array}, .slots = {slots}, .tiles = {tiles},"
        yield f"    .first_record = {self._first_record}, .records = {len(configuration.writes)},"
        overhead = launch_overhead(configuration, self._arch)
        yield f"    .start = {configuration.start:#x}u, .overhead = {overhead},"
        yield f"    .extents = {self.name}_extents,"
        yield "};"

    def _function(self) -> Iterator[str]:
        kernel, buffer = self.kernel, "neura_local" if self._is_local else "neura_buffer"
        parameters = ["neura_device *device"]
        for number, type in enumerate(kernel.parameters):
            declared = f"const {buffer} *" if isinstance(type, BufferType) else f"{c_type(type)} "
            parameters.append(f"{declared}arg{number}")
        listed = ",\n    ".join(parameters)
        yield f"static neura_token launch_{self.name}(\n    {listed}) {{"
        if kernel.parameters:
            yield f"  {', '.join(f'(void)arg{n}' for n in range(len(kernel.parameters)))};"
        yield from self._alignment_checks()
        yield f"  neura_prepare(device, &{self.name});"
        for number, value in enumerate(self.configuration.launch_values, 1):
            bits = launch_value_width(value, kernel, self._arch)
            yield f"  neura_pass(device, {kernel.array}, {number}, {self._value(value)}, {bits});"
        for level, bounds in enumerate(kernel.counters):
            given = ", ".join(map(self._index, bounds))
            yield f"  neura_count(device, {kernel.array}, {level}, {given});"
        yield f"  return neura_start(device, &{self.name});"
        yield "}"

    def _alignment_checks(self) -> Iterator[str]:
        """A packed load needs the caller's buffer to start at a word, as a local does."""
        packed = (op for op in self.kernel.ops if op.accesses_memory and self.kernel.lanes(op) > 1)
        words = {(op.buffer, byte_size(str(op.type))) for op in packed if not self._is_local}
        for buffer, size in sorted(words):
            yield f"  if (neura_bus_address(device, arg{buffer}) % {size} != 0)"
            yield "    neura_fail(device, NEURA_BAD_ARGUMENT);"

    def _index(self, immediate: Immediate) -> str:
        """An integer with its sign extended, in unsigned arithmetic so that it may wrap."""
        if isinstance(immediate, Constant):
            return f"{immediate.signed % (1 << 64)}u"
        type = str(self.kernel.parameters[immediate.number])
        return f"(uint64_t){signed(type, f'arg{immediate.number}')}"

    def _value(self, value: LaunchValue) -> str:
        if isinstance(value, Argument):
            return to_word(str(self.kernel.parameters[value.number]), f"arg{value.number}")
        if isinstance(value, Stride):
            return self._stride(value)
        buffer, type = f"arg{value.buffer}", self.kernel.parameters[value.buffer]
        assert isinstance(type, BufferType)
        offset = "0" if self._is_local else f"(uint64_t){buffer}->offset"
        if isinstance(value, Offset):
            return offset
        terms = [f"{buffer}->address" if self._is_local else f"neura_bus_address(device, {buffer})"]
        if value.from_first and type.offset != 0:
            terms.append(f"{offset} * {byte_size(type.element)}")
        terms += [f"{self._index(index)} * {self._stride(stride)}" for index, stride in value.terms]
        return "\n      + ".join(terms)

    def _stride(self, stride: Stride) -> str:
        if (known := stride.bytes(self.kernel)) is not None:
            return f"{known % (1 << 32)}u"
        size = byte_size(stride.type(self.kernel).element)
        terms = (
            f"{factor * size % (1 << 32)}u * (uint64_t)arg{stride.buffer}->strides[{dimension}]"
            for dimension, factor in enumerate(stride.factors)
            if factor
        )
        return f"({' + '.join(terms)})"
