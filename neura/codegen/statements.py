"""Collects the statements and variables of a host program."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from neura.errors import Location
from neura.isa.host import Operand, Statement, StatementList
from neura.isa.types import WIDTH, BufferType, Constant, Type


class Statements:
    """A builder of the statements and variables of a host program."""

    def __init__(self) -> None:
        self.variables: list[Type] = []
        self.current: list[Statement] = []
        self.location: Location | None = None
        self.task = ""
        self.origins: dict[Operand, set[Operand]] = defaultdict(set)
        """The allocations that each buffer may be a view of."""

    def variable(self, type: Type) -> int:
        self.variables.append(type)
        return len(self.variables) - 1

    def type_of(self, operand: Operand) -> Type:
        return operand.type if isinstance(operand, Constant) else self.variables[operand]

    def add(
        self,
        op: str,
        results: Sequence[int],
        operands: Sequence[Operand],
        blocks: Sequence[StatementList] = (),
        name: str = "",
    ) -> None:
        where = None if op in ("set", "layout") else self.location
        self.current.append(
            Statement(op, tuple(results), tuple(operands), tuple(blocks), name, where, self.task)
        )

    def value(self, op: str, type: Type, operands: Sequence[Operand]) -> int:
        result = self.variable(type)
        self.add(op, [result], operands)
        return result

    def assign(self, targets: Sequence[int], values: Sequence[Operand]) -> None:
        if targets:
            self.add("set", targets, values)
        for target, value in zip(targets, values):
            if isinstance(self.variables[target], BufferType):
                self.origins[target] |= self.origins[value]

    def copy(self, value: Operand, type: Type) -> int:
        result = self.variable(type)
        self.assign([result], [value])
        return result

    def resize(self, value: Operand, type: str) -> Operand:
        """A signed integer at another width."""
        before = str(self.type_of(value))
        if WIDTH[before] == WIDTH[type]:
            return value if before == type else self.copy(value, type)
        return self.value("sext" if WIDTH[type] > WIDTH[before] else "trunc", type, [value])

    def reduce(self, op: str, values: Sequence[Operand]) -> Operand:
        result = values[0]
        for value in values[1:]:
            result = self.value(op, self.type_of(value), [result, value])
        return result

    def block(self, make: Callable[[], None]) -> StatementList:
        """The statements that `make` adds."""
        outer, location, self.current = self.current, self.location, []
        make()
        block, self.current, self.location = tuple(self.current), outer, location
        return block

    @contextmanager
    def layout(self) -> Iterator[None]:
        """What is added inside costs the host nothing."""
        outer, self.current = self.current, []
        yield
        block, self.current = tuple(self.current), outer
        if block:
            self.add("layout", (), (), [block])
