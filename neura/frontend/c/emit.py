"""Writes the live part of translated functions as a module."""

import math
from collections.abc import Iterable, Sequence
from itertools import count

from xdsl.dialects import arith, func, memref, scf
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    FileLineColLoc,
    IndexType,
    IntAttr,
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
from neura.dialects.dataflow import BY_OPCODE
from neura.dialects.dense import dense_from_bytes
from neura.dialects.scalars import mlir_type
from neura.dialects.writer import Writer
from neura.errors import Location
from neura.frontend.c.graph import (
    DraftBlock,
    DraftValue,
    Form,
    Function,
    Global,
    Node,
    Ref,
    atoms,
    live_parts,
)
from neura.isa.ops import FLOAT_PREDICATES, OPS
from neura.isa.types import Constant, byte_size

_CLASSES = {op.name: op for dialect in (Arith, Math) for op in dialect.operations}


def emit_module(functions: Sequence[Function], name: str) -> ModuleOp:
    module = ModuleOp([])
    module.location = _location(Location(name, 1, 1))
    symbols = {function.name for function in functions}
    for function in functions:
        _Emitter(module.body.block, symbols, function).run()
    return module


def _location(where: Location) -> FileLineColLoc:
    return FileLineColLoc(StringAttr(where.file), IntAttr(where.line), IntAttr(where.column))


def _type(value: Ref) -> Attribute:
    if isinstance(value, Constant) or value.shape is None:
        return mlir_type(value.type)
    shape = [DYNAMIC_INDEX if size is None else size for size in value.shape]
    return MemRefType(mlir_type(value.type), shape)


class _Emitter:
    """A writer of one translated function, and the globals that it uses, into a module."""

    def __init__(self, module: Block, symbols: set[str], function: Function) -> None:
        self.module, self.symbols, self.function = module, symbols, function
        self.live = live_parts(function.body)
        self.values: dict[Ref, SSAValue] = {}
        self.entry = Block(arg_types=map(_type, function.body.arguments))
        self.last_constant: Operation | None = None

    def run(self) -> None:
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
        self._writer(self.module, function.where).add(op)

    def _writer(self, block: Block, where: Location) -> Writer:
        origin = scf.YieldOp()
        origin.location = _location(where)
        return Writer(block, origin)

    def _global(self, data: Global) -> None:
        value = data.value
        names = (f"{value.name}_{n}" if n > 1 else str(value.name) for n in count(1))
        name = next(name for name in names if name not in self.symbols)
        self.symbols.add(name)
        shape, size = [n or 0 for n in value.shape or ()], byte_size(value.type)
        content = bytearray(size * (math.prod(shape) if data.words else 1))
        for position, word in data.words.items():
            content[position * size : (position + 1) * size] = word.to_bytes(size, "little")
        element = mlir_type(value.type)
        properties: dict[str, Attribute] = {
            "sym_name": StringAttr(name),
            "sym_visibility": StringAttr("private"),
            "type": _type(value),
            "initial_value": dense_from_bytes(bytes(content), TensorType(element, shape), element),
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
        dims = [atom for atom in atoms(forms) if atom.counter]
        symbols = [atom for atom in atoms(forms) if not atom.counter]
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
                kept = [n for n, result in enumerate(node.results) if result in self.live]
                made = self._structure(w, node, kept) if node.blocks else self._plain(w, node)
                self._define(w, [node.results[n] for n in kept], made)

    def _plain(self, w: Writer, node: Node) -> Sequence[SSAValue]:
        given, forms = self._all(w, node.operands), node.forms
        is_affine = all(form.affine for form in forms)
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
            case "stride":
                return w.add(BY_OPCODE["stride"].of(given, IndexType())).results
            case "step":
                w.step(given[0])
                return []
            case "copy":
                return w.add(memref.CopyOp(*given)).results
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

    def _structure(self, w: Writer, node: Node, kept: list[int]) -> Sequence[SSAValue]:
        types = [_type(node.results[n]) for n in kept]

        def region(block: DraftBlock, end: type[Operation], first: Sequence[Ref] = ()) -> Region:
            counters = 1 if node.kind == "for" else 0
            arguments = block.arguments[:counters]
            arguments += [block.arguments[n + counters] for n in kept if block.arguments]
            inner = w.inside(map(_type, arguments))
            self._define(inner, arguments, inner.block.args)
            self._nodes(inner.block, block)
            passed = self._all(inner, [*first, *(block.yields[n] for n in kept)])
            inner.add(end.create(operands=passed))
            return Region(inner.block)

        if node.kind == "if":
            then, otherwise = (region(block, scf.YieldOp) for block in node.blocks)
            if not kept and len(otherwise.block.ops) == 1:
                otherwise = Region()
            return w.add(scf.IfOp(self._get(w, node.operands[0]), types, then, otherwise)).results
        inits = self._all(w, [node.inits[n] for n in kept])
        if node.kind == "while":
            before = region(node.blocks[0], scf.ConditionOp, node.operands)
            after = region(node.blocks[1], scf.YieldOp)
            return w.add(scf.WhileOp(inits, types, before, after)).results
        if node.blocks[0].arguments[0].affine:
            lower, upper = self._map(node.forms[:1]), self._map(node.forms[1:2])
            body = region(node.blocks[0], affine.YieldOp)
            return w.add(affine.ForOp(*lower, *upper, node.forms[2].constant, inits, body)).results
        start, stop, step = (self._sum(w, form) for form in node.forms)
        body = region(node.blocks[0], scf.YieldOp)
        return w.add(scf.ForOp(start, stop, step, inits, body)).results
