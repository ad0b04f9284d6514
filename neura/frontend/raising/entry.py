"""The call of the entry function: its parameters as the source declares them, and its result."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from neura.frontend.llvm.ir import Parameter
from neura.frontend.llvm.module import Module
from neura.frontend.raising.arguments import Arguments, Given
from neura.frontend.raising.calls import Calls
from neura.frontend.raising.choices import choose_value
from neura.frontend.raising.graph import Form
from neura.frontend.raising.instructions import unusable
from neura.frontend.raising.integers import compared_sums, value_of
from neura.frontend.raising.values import Pointer, Value, number
from neura.isa.layout import POINTER, VOID, Layout, Number, leaves
from neura.isa.types import Constant
from neura.witness.program import Passed

_MOST_CHECKED = 1 << 31
_IN_REGISTERS = 16
"""No larger struct is passed as its members."""


@dataclass(frozen=True)
class Probe:
    """A function that works out a size from the parameters that come before the array."""

    module: Module
    symbol: str


@dataclass
class Declarator:
    """What the declaration of an array parameter says, and LLVM IR does not."""

    count: int | None = None
    """Its first size, if that is constant."""
    size: Probe | None = None
    """In bytes, if a typedef hides the count."""
    rows: dict[int, Probe] = field(default_factory=dict)
    """Each size that is not a constant to Clang, by its dimension."""


class Entry:
    """The arguments of one draft's outermost call. `passed` says the same to the native run."""

    def __init__(
        self, calls: Calls, arguments: Arguments, symbol: str, declarators: dict[int, Declarator]
    ) -> None:
        self.d, self.calls, self.arguments, self.symbol = calls.d, calls, arguments, symbol
        self.module, self.debug = calls.program.module, calls.program.module.debug
        self.routine = calls.program.routine(self.module, symbol)
        self.passed: list[Passed] = []
        self._declarators, self._values = declarators, list[Value]()

    def call(self) -> None:
        """Leaves the result in the function's block, or in its region."""
        function = self.routine.function
        hidden = [x.sret for x in function.parameters[:1] if x.sret]
        types = self.debug.types_of(self.module.definitions[self.symbol].debug)
        pending = function.parameters[len(hidden) :]
        groups = self._grouped(types[1:], pending) if types else None
        if types is None or groups is None:
            types, groups = [None] * (len(pending) + 1), [[x] for x in pending]
        where = self.d.where
        for n, (type, group) in enumerate(zip(types[1:], groups)):
            self._parameter(n, type, group)
            self.d.where = where
        layout = self.debug.layout(types[0]) or next(iter(hidden), function.result)
        self._check(layout, "return")
        if isinstance(layout, Number):
            result = self.calls.inline(self.module, self.symbol, self._values)
            if layout != VOID:
                self.d.body.yields = [number(self.calls.converted(result, layout), layout.type)]
            return
        region = _start(
            self.arguments.record("result0", "result", layout, types[0], is_result=True)
        )
        if hidden:
            self._values.insert(0, region)
            self.passed.insert(0, Passed(len(groups), POINTER))
        result = self.calls.inline(self.module, self.symbol, self._values)
        if function.result != VOID:
            self.calls.memory.store(region, result, function.result)

    def _check(self, layout: Layout, verb: str) -> None:
        if refusal := unusable(layout):
            raise self.d.error(*refusal)
        if verb == "return" and any(leaf.type == POINTER for leaf in leaves(layout)):
            fix = "return an index, or write to an array that is passed in"
            raise self.d.error("the entry function cannot return a pointer", fix)

    def _grouped(
        self, types: Sequence[str | None], parameters: list[Parameter]
    ) -> list[list[Parameter]] | None:
        """LLVM's parameters for each of the source's. A small struct takes one for 8 bytes."""
        groups, rest = [], list(parameters)
        for type in types:
            layout = self.debug.layout(type)
            if layout is None:
                return None
            count = 1
            if not isinstance(layout, Number) and not (rest and self._is_address(type, rest[0])):
                ends = [
                    x.offset + sum((n - 1) * y for n, y in x.dimensions) for x in leaves(layout)
                ]
                count = max(ends, default=-1) // 8 + 1
                count = min(count, 1) if rest and rest[0].type.size > 8 else count
            if count > len(rest):
                return None
            groups.append(rest[:count])
            del rest[:count]
        return None if rest else groups

    def _is_address(self, type: str | None, parameter: Parameter) -> bool:
        layout = self.debug.layout(type) or VOID
        is_large = parameter.type == POINTER and layout.size > _IN_REGISTERS
        return bool(parameter.byval) or is_large or self.debug.is_passed_by_reference(type)

    def _parameter(self, n: int, type: str | None, group: list[Parameter]) -> None:
        key, arguments = f"arg{n}", self.arguments
        node = self.debug.parameters(self.module.definitions[self.symbol].debug, n + 1)[n]
        name = (
            self.debug.variable(node).name or (group and self.routine.name_of(group[0].name)) or key
        )
        self.d.where = self.module.declared_at.get(node or "") or self.d.where
        layout = self.debug.layout(type) or group[0].byval or group[0].type
        self._check(layout, "take")
        if layout == POINTER:
            self._pass(_start(self._array(n, name, type)), Passed(n, POINTER))
        elif isinstance(layout, Number):
            value = arguments.scalar(key, name, layout)
            promoted = self.calls.converted(value, group[0].type, layout.signed)
            self._pass(promoted, Passed(n, group[0].type, 0))
        else:
            given = arguments.record(key, name, layout, type, is_result=False)
            for k, parameter in enumerate(group):
                if self._is_address(type, parameter):
                    self._pass(_start(given), Passed(n, POINTER))
                else:
                    piece = self.calls.memory.load(_start(given, 8 * k), parameter.type)
                    self._pass(piece, Passed(n, parameter.type, 8 * k))

    def _pass(self, value: Value, passed: Passed) -> None:
        self._values.append(value)
        self.passed.append(passed)

    def _array(self, n: int, name: str, type: str | None) -> Given:
        d, debug = self.d, self.debug
        pointee, declarator = debug.pointee(type), self._declarators.get(n, Declarator())
        if debug.is_function(pointee):
            fix = "compile a function that calls this one with a known function"
            raise d.error("a function pointer cannot be passed to the entry function", fix)
        element, counts = debug.peeled(pointee)
        row = debug.layout(pointee)
        if isinstance(scalar := debug.layout(element), Number):
            self._check(scalar, "take")
        count = self._probed(declarator.rows[0]).value if 0 in declarator.rows else declarator.count
        if declarator.size and row and row.size:
            count = self._probed(declarator.size).constant // row.size
        sizes: list[Form | None] = (
            [] if debug.is_reference(type) else [Form(count) if count else None]
        )
        for dimension, known in enumerate(counts, 1):
            if known is None and dimension not in declarator.rows:
                cause = f"the length of the rows of '{name}' is not known"
                raise d.error(cause, "give the C file, or pass a plain pointer")
            sizes.append(self._probed(declarator.rows[dimension]) if known is None else Form(known))
        given = self.arguments.pointee(f"arg{n}", name, element, sizes)
        for dimension, size in reversed(list(enumerate(sizes))):
            if size and size.value is None:
                self._check_rows(given, dimension, size)
        return given

    def _probed(self, probe: Probe) -> Form:
        size = self.calls.inline(probe.module, probe.symbol, self._values)
        return value_of(self.d, number(size, "i64"))

    def _check_rows(self, given: Given, dimension: int, size: Form) -> None:
        """Faults unless an argument's dimension has the variable size that it is declared with.

        It is a fault of an access, which names the true size and makes seeded inputs grow.
        """
        d, memref = self.d, self.arguments.memref_of(given)
        actual = d.size(memref, dimension)

        def fault() -> None:
            is_short = compared_sums(d, "slt", actual, size)
            outside = Form.of(d.select(is_short, d.index(size - 1), d.index(Form(-1))))
            at = [outside if n == dimension else Form() for n in range(len(memref.shape or ()))]
            bits = self.calls.memory.bits(d.load(memref, at), Number(memref.type))
            # This is never reached. It keeps the load from being removed as dead.
            d.check(
                d.op("icmp_eq", "i1", bits, Constant(bits.type, 0)), "the rows have another length"
            )

        def fault_unless_empty() -> None:
            last, most = d.index(size - 1), d.index(Form(_MOST_CHECKED))
            choose_value(d, d.op("icmp_ult", "i1", last, most), fault)

        choose_value(d, compared_sums(d, "ne", actual, size), fault_unless_empty)


def _start(given: Given, offset: int = 0) -> Pointer:
    assert given.object is not None
    return Pointer.to(given.object, Form(offset))
