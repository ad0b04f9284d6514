"""The host program's statements as the body of a C function.

`neura_spend` marks what the machine model charges for them. It is empty but in a co-simulation.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from neura.arch.model import Costs
from neura.hardware.firmware import operations
from neura.hardware.firmware.launches import Launch
from neura.hardware.firmware.scalars import (
    c_type,
    from_word,
    in_memory,
    literal,
    string_literal,
    to_word,
)
from neura.isa.host import HostProgram, Operand, Statement, StatementList
from neura.isa.kernel import Argument
from neura.isa.locals import local_arrays, place_of
from neura.isa.ops import OPS
from neura.isa.pool import pool_of
from neura.isa.types import WIDTH, BufferType, Constant, byte_size, index, is_float


class Body:
    """Translates a program. Beside the `lines`, it collects what they need declared.

    `functions` are those of the ops, `extras` more variables, and `globals` numbers the globals.
    """

    def __init__(self, program: HostProgram, launches: Mapping[str, Launch], costs: Costs) -> None:
        self.program, self.locals = program, local_arrays(program)
        self.lines: list[str] = []
        self.functions: dict[str, str] = {}
        self.extras: dict[str, None] = {}
        self.globals: dict[str, int] = {}
        self._launches, self._costs, self._pool = launches, costs, pool_of(program)
        self._depth, self._owed, self._charged = 1, 0, True
        self._block(program.body)

    def _line(self, text: str) -> None:
        self.lines.append("  " * self._depth + text)

    @contextmanager
    def _braces(self, head: str) -> Iterator[None]:
        self._line(f"{head} {{".lstrip())
        self._depth += 1
        yield
        self._depth -= 1
        self._line("}")

    def _charge(self, ops: int = 1) -> None:
        if self._charged:
            self._owed += ops * self._costs.host_op

    def _settle(self) -> None:
        """Spends what the straight-line code so far has cost."""
        if self._owed:
            self._line(f"neura_spend(device, {self._owed});")
        self._owed = 0

    def _block(self, block: StatementList) -> None:
        for statement in block:
            if statement.op in OPS:
                self._compute(statement)
            else:
                translate: Callable[[Statement], None] = getattr(self, f"_{statement.op}")
                translate(statement)
        self._settle()

    def _value(self, operand: Operand) -> str:
        return literal(operand) if isinstance(operand, Constant) else f"v{operand}"

    def _buffer(self, operand: Operand) -> BufferType:
        type = self.program.type_of(operand)
        assert isinstance(type, BufferType)
        return type

    def _index(self, operand: Operand) -> str:
        if not isinstance(operand, Constant):
            return f"(int64_t)v{operand}"
        return "INT64_MIN" if operand.signed == -(1 << 63) else str(operand.signed)

    def _indices(self, operands: Sequence[Operand], *before: str) -> str:
        listed = ", ".join([*before, *map(self._index, operands)])
        return f"(const int64_t[]){{{listed}}}" if listed else "NULL"

    def _shape(self, operand: Operand) -> str:
        """The rank and the bytes of an element, as the runtime's functions take them."""
        return f"{self._buffer(operand).rank}, {byte_size(self._buffer(operand).element)}"

    def _give(self, statement: Statement, value: str) -> None:
        self._line(f"v{statement.results[0]} = {value};")

    def _extra(self, declaration: str, name: str) -> str:
        self.extras[declaration.format(name)] = None
        return name

    def _compute(self, statement: Statement) -> None:
        types = [str(self.program.type_of(operand)) for operand in statement.operands]
        signature = statement.op, types, str(self.program.variables[statement.results[0]])
        name = operations.function_name(*signature)
        if name not in self.functions:
            self.functions |= operations.functions(*signature)
        device = ["device"] if OPS[statement.op].divides else []
        self._give(
            statement, f"{name}({', '.join([*device, *map(self._value, statement.operands)])})"
        )
        self._charge()

    def declared_type(self, variable: int) -> str:
        type = self.program.variables[variable]
        if isinstance(type, BufferType):
            return "neura_local" if variable in self.locals else "neura_buffer"
        return c_type(type)

    def _set(self, statement: Statement) -> None:
        """Reads every operand before it writes any result."""
        pairs = [pair for pair in zip(statement.results, statement.operands) if pair[0] != pair[1]]
        if {result for result, _ in pairs}.isdisjoint(operand for _, operand in pairs):
            for result, operand in pairs:
                self._line(f"v{result} = {self._value(operand)};")
            return
        with self._braces(""):
            for n, (result, operand) in enumerate(pairs):
                self._line(f"const {self.declared_type(result)} next{n} = {self._value(operand)};")
            for n, (result, _) in enumerate(pairs):
                self._line(f"v{result} = next{n};")

    def _check(self, statement: Statement) -> None:
        condition = self._value(statement.operands[0])
        message = (
            f"{statement.location}: {statement.name}" if statement.location else statement.name
        )
        self._line(f"if (!{condition}) neura_fail_check(device, {string_literal(message)});")
        self._charge()

    def _layout(self, statement: Statement) -> None:
        charged, self._charged = self._charged, False
        self._block(statement.blocks[0])
        self._charged = charged

    def _if(self, statement: Statement) -> None:
        self._charge()
        self._settle()
        with self._braces(f"if ({self._value(statement.operands[0])})"):
            self._block(statement.blocks[0])
        if statement.blocks[1]:
            self.lines.pop()
            with self._braces("} else"):
                self._block(statement.blocks[1])

    def _iteration(self, body: StatementList) -> None:
        self._owed += self._costs.host_iteration
        self._block(body)

    def _for(self, statement: Statement) -> None:
        """The end and the step are read once, before the loop."""
        self._settle()
        index, (start, end, step) = f"v{statement.results[0]}", statement.operands
        bounds = []
        for name, operand in (("end", end), ("step", step)):
            bounds.append(self._index(operand))
            if not isinstance(operand, Constant):
                kept = self._extra("int64_t {} = 0;", f"{name}{self._depth}")
                self._line(f"{kept} = {bounds[-1]};")
                bounds[-1] = kept
        if not isinstance(step, Constant) or step.signed <= 0:
            self._line(f"if ({bounds[1]} <= 0) neura_fail(device, NEURA_BAD_LOOP);")
        test = f"(int64_t){index} < {bounds[0]} && !device->status"
        with self._braces(f"for ({index} = {self._value(start)}; {test}; {index} += {bounds[1]})"):
            self._iteration(statement.blocks[0])

    def _while(self, statement: Statement) -> None:
        self._settle()
        with self._braces("while (!device->status)"):
            self._block(statement.blocks[0])
            self._line(f"if (!{self._value(statement.operands[0])}) break;")
            self._iteration(statement.blocks[1])

    def _access(self, buffer: Operand, indices: Sequence[Operand]) -> str:
        """The arguments that name an element."""
        self._charge()
        self._settle()
        return f"device, &v{buffer}, {self._shape(buffer)}, {self._indices(indices)}"

    def _load(self, statement: Statement) -> None:
        buffer, *indices = statement.operands
        type, element = self._buffer(buffer).element, self._access(buffer, indices)
        if buffer in self.locals:
            self._give(statement, from_word(type, f"neura_load_local({element})"))
        else:
            loaded = f"*({c_type(type)} *)neura_element({element})"
            is_whole = is_float(type) or WIDTH[type] == 8 * byte_size(type)
            self._give(statement, loaded if is_whole else from_word(type, loaded))

    def _store(self, statement: Statement) -> None:
        stored, buffer, *indices = statement.operands
        type, element = self._buffer(buffer).element, self._access(buffer, indices)
        value = in_memory(type, self._value(stored))
        if buffer in self.locals:
            self._line(f"neura_store_local({element}, {to_word(type, value)});")
        else:
            self._line(f"*({c_type(type)} *)neura_element({element}) = {value};")

    def _size(self, statement: Statement) -> None:
        buffer, dimension = statement.operands
        figures = f"v{buffer}.{statement.op}s, {self._buffer(buffer).rank}"
        self._give(statement, f"neura_dimension(device, {figures}, {self._value(dimension)})")
        self._charge()

    _stride = _size

    def _offset(self, statement: Statement) -> None:
        self._give(statement, f"(uint64_t)v{statement.operands[0]}.offset")
        self._charge()

    def _base(self, statement: Statement) -> None:
        self._give(statement, f"(uint64_t)(uintptr_t)v{statement.operands[0]}.data")
        self._charge()

    def _view(self, statement: Statement) -> None:
        source, *layout = statement.operands
        figures = self._indices(layout, f"v{source}.elements")
        rank = self._buffer(statement.results[0]).rank
        self._give(statement, f"neura_view(v{source}.data, {rank}, {figures})")

    def _view_bytes(self, statement: Statement) -> None:
        source, *figures = statement.operands
        given = f"&v{source}, {self._shape(statement.results[0])}, {self._indices(figures)}"
        self._give(statement, f"neura_view_bytes(device, {given})")

    def _layout_of(self, statement: Statement) -> str:
        return f"{self._shape(statement.results[0])}, {self._indices(statement.operands)}"

    def _alloc(self, statement: Statement) -> None:
        layout = self._layout_of(statement)
        if place := self._pool.places.get(statement.results[0]):
            kept = self._extra("void *{} = NULL;", "pool")
            given = f"&{kept}, {self._pool.size}u, {place.start}u, {layout}"
            self._give(statement, f"neura_pooled(device, {given})")
        else:
            self._give(statement, f"neura_allocate(device, {layout})")

    def _scratch(self, statement: Statement) -> None:
        kept = self._extra("void *{} = NULL;", f"scratch{len(self.lines)}")
        self._give(statement, f"neura_scratch(device, &{kept}, {self._layout_of(statement)})")

    def _global(self, statement: Statement) -> None:
        number = self.globals.setdefault(statement.name, len(self.globals))
        kept, contents = self._extra("void *{} = NULL;", f"global{number}"), f"contents{number}"
        given = f"&{kept}, {self._layout_of(statement)}, {contents}, sizeof {contents}"
        self._give(statement, f"neura_global(device, {given})")

    def _free(self, statement: Statement) -> None:
        self._line(f"neura_free(device, &v{statement.operands[0]});")

    def _local(self, statement: Statement) -> None:
        type, (array, address) = self._buffer(statement.results[0]), place_of(statement)
        sizes, strides = (", ".join(map(str, row or (0,))) for row in (type.shape, type.strides))
        self._give(statement, f"(neura_local){{{array}, {address}, {{{sizes}}}, {{{strides}}}}}")

    def _transfer_in(self, statement: Statement) -> None:
        home, local, *box = statement.operands
        self._charge(1 + sum(not isinstance(figure, Constant) for figure in box))
        self._settle()
        inward = int(statement.op == "transfer_in")
        box += [index(0)] * (3 * self._buffer(home).rank - len(box))
        given = f"{inward}, &v{home}, &v{local}, {self._shape(home)}, {self._indices(box)}"
        function = "neura_transfer_direct" if home in self.locals else "neura_transfer"
        self._give(statement, f"{function}(device, {given})")

    _transfer_out = _transfer_in

    def _initial(self, launch: Launch, result: int) -> str:
        """The variable that has a result's initial value, as the last launch passed it."""
        return self._extra("uint64_t {0} = 0; (void){0};", f"{launch.name}_initial{result}")

    def _launch(self, statement: Statement) -> None:
        self._settle()
        launch = self._launches[statement.name]
        for number, (type, initial) in enumerate(launch.kernel.results):
            given = statement.operands[initial.number] if isinstance(initial, Argument) else initial
            self._line(f"{self._initial(launch, number)} = {to_word(type, self._value(given))};")
        passed = (
            f"&v{operand}" if isinstance(type, BufferType) else self._value(operand)
            for operand, type in zip(statement.operands, launch.kernel.parameters)
        )
        self._give(statement, f"launch_{launch.name}({', '.join(['device', *passed])})")

    def _await(self, statement: Statement) -> None:
        self._settle()
        self._line(f"neura_await(device, {self._value(statement.operands[0])});")

    def _wait(self, statement: Statement) -> None:
        self._await(statement)
        launch = self._launches[statement.name]
        for number, result in enumerate(statement.results):
            type, word = launch.kernel.results[number][0], self._initial(launch, number)
            if (address := launch.configuration.results[number]) is not None:
                word = f"neura_result(device, &{launch.name}, {address:#x}, {WIDTH[type]}, {word})"
            self._line(f"v{result} = {from_word(type, word)};")
