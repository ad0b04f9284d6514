"""Writes the live part of raised functions as a module."""

from collections.abc import Iterable, Sequence
from itertools import count
from typing import TypeVar

from xdsl.dialects import arith, func, memref, scf
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ArrayAttr,
    FileLineColLoc,
    IndexType,
    IntAttr,
    IntegerAttr,
    MemRefType,
    ModuleOp,
    StringAttr,
    TensorType,
    UnitAttr,
)
from xdsl.dialects.math import Math
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap

from neura.dialects import affine
from neura.dialects.arith import Arith
from neura.dialects.cf import AssertOp
from neura.dialects.dense import dense_from_bytes
from neura.dialects.names import SourceNames
from neura.dialects.scalars import mlir_type
from neura.dialects.writer import Writer
from neura.errors import Location
from neura.frontend.raising.graph import (
    DraftBlock,
    DraftFunction,
    DraftValue,
    Form,
    Global,
    Node,
    Ref,
    atoms,
)
from neura.frontend.raising.independence import independence_marks
from neura.isa.ops import FLOAT_PREDICATES, OPS
from neura.isa.types import Constant, byte_size

R = TypeVar("R", bound=Ref)

_CLASSES = {op.name: op for dialect in (Arith, Math) for op in dialect.operations}


def empty_module(name: str) -> ModuleOp:
    module = ModuleOp([])
    module.location = _location(Location(name, 1, 1))
    return module


def emit_function(
    module: ModuleOp, function: DraftFunction, symbols: set[str], names: SourceNames
) -> func.FuncOp:
    """Adds the function to the module. Its globals are renamed so as not to be among `symbols`."""
    emitter = _Emitter(module.body.block, symbols, function)
    op = emitter.run()
    for draft, value in emitter.values.items():
        if isinstance(draft, DraftValue) and draft.name:
            names.note(value, draft.name)
    return op


def _location(where: Location) -> FileLineColLoc:
    return FileLineColLoc(StringAttr(where.file), IntAttr(where.line), IntAttr(where.column))


def _type(value: Ref) -> Attribute:
    if isinstance(value, Constant) or value.shape is None:
        return mlir_type(value.type)
    shape = [DYNAMIC_INDEX if size is None else size for size in value.shape]
    return MemRefType(mlir_type(value.type), shape)


class _Emitter:
    """A writer of one raised function, and the globals that it uses, into a module."""

    def __init__(self, module: Block, symbols: set[str], function: DraftFunction) -> None:
        self.module, self.symbols, self.function = module, symbols, function
        self.live, self.marks = function.live, independence_marks(function.body)
        self.values: dict[Ref, SSAValue] = {}
        self.entry = Block(arg_types=map(_type, function.body.arguments))
        self.last_constant: Operation | None = None

    def run(self) -> func.FuncOp:
        function, body = self.function, self.function.body
        for global_ in function.globals:
            if global_.value in self.live:
                self._global(global_)
        w = self._writer(self.entry, function.where)
        self._define(w, body.arguments, self.entry.args)
        self._nodes(self.entry, body)
        w.add(func.ReturnOp(*self._all(w, body.yields)))
        types = ([_type(value) for value in body.arguments], [_type(ref) for ref in body.yields])
        op = func.FuncOp(function.name, types, Region(self.entry))
        return self._writer(self.module, function.where).add(op)

    def _writer(self, block: Block, where: Location) -> Writer:
        origin = scf.YieldOp()
        origin.location = _location(where)
        return Writer(block, origin)

    def _global(self, data: Global) -> None:
        value = data.value
        names = (f"{value.name}_{n}" if n > 1 else str(value.name) for n in count(1))
        name = value.name = next(name for name in names if name not in self.symbols)
        self.symbols.add(name)
        shape, content = [n or 0 for n in value.shape or ()], data.content
        element = mlir_type(value.type)
        properties: dict[str, Attribute] = {
            "sym_name": StringAttr(name),
            "sym_visibility": StringAttr("private"),
            "type": _type(value),
            "initial_value": dense_from_bytes(
                content or bytes(byte_size(value.type)), TensorType(element, shape), element
            ),
        }
        if data.constant:
            properties["constant"] = UnitAttr()
        self._writer(self.module, data.where).add(memref.GlobalOp.create(properties=properties))
        w = self._writer(self.entry, data.where)
        self._define(w, [value], w.add(memref.GetGlobalOp(name, _type(value))).results)

    def _define(self, w: Writer, values: Iterable[DraftValue], made: Iterable[SSAValue]) -> None:
        for value, result in zip(values, made, strict=True):
            self.values[value] = result
            if value.name and SSAValue.is_valid_name(value.name):
                result.name_hint = value.name
            if value.twin in self.live:
                self.values[value.twin] = w.cast(result, IndexType())

    def _get(self, w: Writer, ref: Ref) -> SSAValue:
        if isinstance(ref, Constant) and ref not in self.values:
            anchor = self.last_constant.next_op if self.last_constant else self.entry.first_op
            made = self.values[ref] = Writer(self.entry, w.origin, anchor).constant(ref)
            assert isinstance(made.owner, Operation)
            self.last_constant = made.owner
        return self.values[ref]

    def _all(self, w: Writer, refs: Iterable[Ref]) -> list[SSAValue]:
        return [self._get(w, ref) for ref in refs]

    def _map(self, forms: Sequence[Form]) -> tuple[AffineMap, list[SSAValue]]:
        dims = [atom for atom in atoms(forms) if not atom.is_top]
        symbols = [atom for atom in atoms(forms) if atom.is_top]
        leaves = {atom: AffineExpr.dimension(n) for n, atom in enumerate(dims)}
        leaves |= {atom: AffineExpr.symbol(n) for n, atom in enumerate(symbols)}
        results = []
        for form in forms:
            parts = [
                leaves[atom] if factor == 1 else leaves[atom] * factor
                for atom, factor in form.terms
            ]
            if form.constant or not parts:
                parts.append(AffineExpr.constant(Constant.of("index", form.constant).signed))
            results.append(sum(parts[1:], parts[0]))
        map_ = AffineMap(len(dims), len(symbols), tuple(results))
        return map_, [self.values[atom] for atom in (*dims, *symbols)]

    def _sum(self, w: Writer, form: Form) -> SSAValue:
        def number(value: int) -> SSAValue:
            return self._get(w, Constant.of("index", value))

        total = None
        for atom, factor in sorted(form.terms, key=lambda term: term[1] < 0):
            opcode, scale = ("sub", -factor) if total and factor < 0 else ("add", factor)
            part = self.values[atom]
            part = part if scale == 1 else w.op("mul", part, number(scale))
            total = w.op(opcode, total, part) if total else part
        if total and form.constant:
            return w.op("add", total, number(form.constant))
        return total or number(form.constant)

    def _nodes(self, target: Block, block: DraftBlock) -> None:
        for node in block.nodes:
            if node in self.live:
                w = self._writer(target, node.where)
                made = self._structure(w, node) if node.blocks else self._plain(w, node)
                if marks := self.marks.get(node):
                    assert target.last_op is not None
                    target.last_op.attributes |= marks
                self._define(w, self._kept(node.results, node.results), made)

    def _plain(self, w: Writer, node: Node) -> Sequence[SSAValue]:
        given, forms = self._all(w, node.operands), node.forms
        is_affine = all(form.is_affine for form in forms)
        match node.kind:
            case "load" if is_affine:
                return w.add(affine.LoadOp(given[0], *self._map(forms))).results
            case "load":
                return [w.load(given[0], [self._sum(w, form) for form in forms])]
            case "store" if is_affine:
                return w.add(affine.StoreOp(given[0], given[1], *self._map(forms))).results
            case "store":
                w.store(given[0], given[1], [self._sum(w, form) for form in forms])
                return []
            case "size":
                return [w.size(given[0], forms[0].constant)]
            case "assert":
                return w.add(AssertOp(given[0], node.message)).results
            case "collapse":
                return w.add(_collapsed(given[0], node.results[0])).results
            case "alloca":
                sizes = [self._sum(w, form) for form in forms]
                op = memref.AllocaOp.build(
                    operands=[sizes, []], result_types=[_type(node.results[0])]
                )
                return w.add(op).results
            case "sum":
                return [self._sum(w, forms[0])]
            case "quotient":
                map_, inputs = self._map(forms[:1])
                result = map_.results[0] // forms[1].constant
                map_ = AffineMap(map_.num_dims, map_.num_symbols, (result,))
                return w.add(affine.ApplyOp(map_, inputs)).results
            case "cast":
                return [w.cast(given[0], _type(node.results[0]))]
            case kind if kind.startswith("icmp_"):
                return [w.op(kind, given[0], given[1])]
            case kind if kind.startswith("fcmp_"):
                predicate = FLOAT_PREDICATES.index(kind[5:])
                return w.add(arith.CmpfOp(given[0], given[1], predicate)).results
        made = _CLASSES[str(OPS[node.kind].mlir)].create(
            operands=given, result_types=[_type(node.results[0])]
        )
        return w.add(made).results

    def _kept(self, items: Sequence[R], values: Sequence[DraftValue]) -> list[R]:
        """The items that stand at the positions of the live values."""
        return [item for item, value in zip(items, values, strict=True) if value in self.live]

    def _region(
        self,
        w: Writer,
        block: DraftBlock,
        arguments: Sequence[DraftValue],
        end: type[Operation],
        passed: Sequence[Ref],
    ) -> Region:
        inner = w.inside(map(_type, arguments))
        self._define(inner, arguments, inner.block.args)
        self._nodes(inner.block, block)
        inner.add(end.create(operands=self._all(inner, passed)))
        return Region(inner.block)

    def _structure(self, w: Writer, node: Node) -> Sequence[SSAValue]:
        types = [_type(result) for result in self._kept(node.results, node.results)]
        if node.kind == "while":
            return self._while(w, node, types)
        if node.kind == "for":
            return self._for(w, node)
        then, otherwise = (
            self._region(w, arm, [], scf.YieldOp, self._kept(arm.yields, node.results))
            for arm in node.blocks
        )
        if not types and len(otherwise.block.ops) == 1:
            otherwise = Region()
        return w.add(scf.IfOp(self._get(w, node.operands[0]), types, then, otherwise)).results

    def _while(self, w: Writer, node: Node, types: list[Attribute]) -> Sequence[SSAValue]:
        head, tail = node.blocks
        carried, results = head.arguments, node.results
        inits = self._all(w, self._kept(node.inits, carried))
        passed = [*node.operands, *self._kept(head.yields, results)]
        before = self._region(w, head, self._kept(carried, carried), scf.ConditionOp, passed)
        received, passed = self._kept(tail.arguments, results), self._kept(tail.yields, carried)
        after = self._region(w, tail, received, scf.YieldOp, passed)
        return w.add(scf.WhileOp(inits, types, before, after)).results

    def _for(self, w: Writer, node: Node) -> Sequence[SSAValue]:
        block = node.blocks[0]
        index, *carried = block.arguments
        inits = self._all(w, self._kept(node.inits, node.results))
        arguments = [index, *self._kept(carried, node.results)]
        passed = self._kept(block.yields, node.results)
        if index.is_dimension:
            lower, upper = self._map(node.forms[:1]), self._map(node.forms[1:2])
            body = self._region(w, block, arguments, affine.YieldOp, passed)
            return w.add(affine.ForOp(*lower, *upper, node.forms[2].constant, inits, body)).results
        start, stop, step = (self._sum(w, form) for form in node.forms)
        body = self._region(w, block, arguments, scf.YieldOp, passed)
        return w.add(scf.ForOp(start, stop, step, inits, body)).results


def _collapsed(source: SSAValue, result: DraftValue) -> Operation:
    """A view of all of a memref's dimensions as one."""
    assert isinstance(source.type, MemRefType)
    group = ArrayAttr(IntegerAttr(n, 64) for n in range(source.type.get_num_dims()))
    return memref.CollapseShapeOp.create(
        operands=[source],
        result_types=[_type(result)],
        properties={"reassociation": ArrayAttr([group])},
    )
