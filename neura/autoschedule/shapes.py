"""The shape of a stage: its tree without its names, by which equal layers are recognised."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import fields, is_dataclass, replace

from xdsl.ir import Operation, SSAValue

from neura.analysis.linear import Linear
from neura.analysis.memory import has_distinct_elements, root_of
from neura.autoschedule.trees import Trees
from neura.dialects.scalars import buffer_type, is_memref, scalar_type
from neura.isa.types import Constant, is_float
from neura.schedule.apply import is_stage_yield
from neura.schedule.directives import Directive
from neura.schedule.tree import Loop, Other, defined_in


class Shape:
    """All that the search sees of a tree. Two trees with the same `key` can share a schedule.

    Values, and the stages in the loops' names, are numbered as they are met. So are float
    constants, such as a layer's scale.
    """

    def __init__(self, trees: Trees) -> None:
        self._trees, self._own = trees, defined_in(trees.written)
        self._numbers: dict[object, int] = {}
        self._stages = {trees.stage: 0}
        self.key = trees.setting.arch, self._of(trees.written)

    def renamed(self, directives: Iterable[Directive], other: "Shape") -> list[Directive]:
        """The directives for an `other` tree of this shape, with the names of this one."""
        names = dict(zip(other._stages, self._stages))

        def own(name: str) -> str:
            stage, dot, loop = name.partition(".")
            return names.get(stage, stage) + dot + loop

        return [replace(x, loops=tuple(map(own, x.loops)), stage=own(x.stage)) for x in directives]

    def _number(self, thing: object) -> int:
        return self._numbers.setdefault(thing, len(self._numbers))

    def _of(self, part: object) -> Hashable:
        if isinstance(part, SSAValue):
            return self._value(part)
        if isinstance(part, Linear):
            return part.constant, self._of(tuple(part.terms.items()))
        if isinstance(part, Constant):
            return (part.type, self._number(part)) if is_float(part.type) and part.word else part
        if isinstance(part, tuple):
            return tuple(map(self._of, part))
        if isinstance(part, Other) and is_stage_yield(part):
            return self._of(part.operands)
        if is_dataclass(part) and not isinstance(part, Operation):
            return type(part).__name__, *self._fields(part, [field.name for field in fields(part)])
        return part

    def _fields(self, part: object, names: Sequence[str]) -> Iterable[Hashable]:
        """Where a statement came from matters only if the tree does not show all of it."""
        is_opaque = isinstance(part, Other) or (isinstance(part, Loop) and part.is_while)
        for name in names:
            value = getattr(part, name)
            if name == "name":
                stage, _, loop = value.partition(".")
                yield self._stages.setdefault(stage, len(self._stages)), loop
                yield self._trees.is_free(value)
            elif name != "origin" or is_opaque:
                yield self._of(value)

    def _value(self, value: SSAValue) -> Hashable:
        """One from outside stands for itself if trips or sizes may follow from it."""
        if value in self._numbers or value in self._own:
            return self._number(value), value.type
        number, setting = self._number(value), self._trees.setting
        if not is_memref(value):
            return number, value.type if is_float(scalar_type(value.type)) else value
        if (root := root_of(value)) is None or None in buffer_type(value.type).shape:
            return number, value
        memory = self._number((root,)), value in setting.private, root in setting.tables
        return number, value.type, memory, has_distinct_elements(value)
