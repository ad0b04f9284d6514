"""The names under which the views show a bundle's buffers and arguments."""

from collections import defaultdict
from collections.abc import Mapping

from neura.isa.bundle import Bundle
from neura.isa.host import HostProgram, Operand, roots_of, walk
from neura.isa.kernel import Argument, Destination, Immediate, Instruction, Kernel
from neura.isa.locals import TRANSFERS
from neura.isa.operands import spell
from neura.isa.types import BufferType, Constant
from neura.sim.usage import buffer_names


class Names:
    """The source's names for what a bundle only numbers.

    A view has the name of its allocation, and a local that of the buffer which it is a copy of.
    `known` has the names of the host's variables. Without it they are called as in the inputs and
    in `host.yaml`: `arg0` or `v7`.
    """

    def __init__(self, bundle: Bundle, known: Mapping[int, str] | None = None) -> None:
        self._known = {**_from_the_bundle(bundle.host), **(known or {})}
        self._roots = roots_of(bundle.host)
        self._labels = {label: n for n, label in enumerate(buffer_names(bundle.host))}
        self._globals: dict[str, int] = {}
        self._homes: dict[Operand, Operand] = {}
        self._passed: dict[str, list[tuple[Operand, ...]]] = defaultdict(list)
        for statement in walk(bundle.host.body):
            if statement.op == "global":
                self._globals[statement.name] = statement.results[0]
            elif statement.op == "launch":
                self._passed[statement.name].append(statement.operands)
            elif statement.op in TRANSFERS:
                self._homes.setdefault(statement.operands[1], statement.operands[0])

    def of_transfer(self, label: str) -> str:
        """The buffer behind the name of a transfer's span."""
        return self._of_buffer(self._labels[label]) if label in self._labels else label

    def of_access(self, kernel: Kernel, access: Instruction) -> str:
        return self._of_argument(kernel, access.buffer)

    def of_operand(self, kernel: Kernel, user: Instruction, place: Destination | Immediate) -> str:
        """As the instruction files spell it, but for the kernel's arguments."""
        if isinstance(place, Argument):
            return self._of_argument(kernel, place.number)
        return spell(place, user.tile)

    def _of_argument(self, kernel: Kernel, number: int) -> str:
        is_buffer = isinstance(kernel.parameters[number], BufferType)
        name = self._of_buffer if is_buffer else self._of_scalar
        names = dict.fromkeys(name(operands[number]) for operands in self._passed[kernel.name])
        return " or ".join(names) or f"launch value {number}"

    def _of_scalar(self, operand: Operand) -> str:
        if isinstance(operand, Constant):
            return spell(operand)
        return self._known.get(operand, "a value from the host")

    def _of_buffer(self, variable: Operand) -> str:
        seen = set()
        while variable in self._homes and variable not in seen:  # Locals may copy each other.
            seen.add(variable)
            variable = self._homes[variable]
        assert isinstance(variable, int)
        roots = self._roots.get(variable) or {variable}
        made = (self._globals[root] if isinstance(root, str) else root for root in roots)
        return " or ".join(sorted({self._known.get(n, f"v{n}") for n in made}))


def _from_the_bundle(host: HostProgram) -> dict[int, str]:
    if signature := host.signature:
        return dict(enumerate(map(signature.name_of, signature.parts)))
    return {n: f"arg{n}" for n in range(host.arguments)}
