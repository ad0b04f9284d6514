"""The pass `inline`."""

from dataclasses import dataclass

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from neura.analysis.loops import children
from neura.dialects.location import error_at, location_of
from neura.dialects.writer import Values, Writer, body_ops, erase, mapped, replace, yielded
from neura.errors import Diagnostic, NeuraError
from neura.frontend.context import NeuraContext
from neura.frontend.limits import MAX_REGION_DEPTH
from neura.frontend.reach import entry_rank
from neura.passes.base import Pass, functions

MAX_OPS = 1_000_000
"""How large a function may grow by inlining."""


@dataclass(frozen=True)
class Inline(Pass):
    """Inlines every call in the entry function, and drops the other functions.

    Without `entry` that is the public function that no other calls.
    """

    name = "inline"
    entry: str | None = None

    def run(self, ctx: NeuraContext, module: ModuleOp) -> None:
        known = {op.sym_name.data: op for op in functions(module)}
        entry = self._entry(ctx, module, known)
        _measure(entry, known)
        pending = [op for op in entry.walk() if isinstance(op, func.CallOp)]
        while pending:
            call = pending.pop()
            block, w = known[_callee(call)].body.block, Writer.before(call)
            values: Values = dict(zip(block.args, call.operands))
            last = call.prev_op
            w.copy(body_ops(block), values)
            op = call.prev_op
            while op is not None and op is not last:
                pending += [inner for inner in op.walk() if isinstance(inner, func.CallOp)]
                op = op.prev_op
            replace(call, mapped(values, yielded(block)))
        for op in list(module.ops):
            if isinstance(op, func.FuncOp) and op is not entry:
                erase(op)

    def _entry(
        self, ctx: NeuraContext, module: ModuleOp, known: dict[str, func.FuncOp]
    ) -> func.FuncOp:
        names = ", ".join(known)
        if not known:
            raise error_at(module, "there is no function to compile", "add a func.func with a body")
        if self.entry is not None:
            if self.entry.removeprefix("@") not in known:
                where = location_of(module)
                raise NeuraError(
                    f"there is no function '{self.entry}'", where, f"choose from {names}"
                )
            return known[self.entry.removeprefix("@")]
        called = {_callee(op) for op in module.walk() if isinstance(op, func.CallOp)}

        def rank(name: str) -> tuple[bool, bool, bool]:
            visibility = known[name].sym_visibility
            return entry_rank(
                name, visibility is None or visibility.data == "public", name in called
            )

        best, *others = sorted(known, key=rank)
        if rivals := [name for name in others if rank(name) == rank(best)]:
            cause = f"compiling '{best}', the first of {len(rivals) + 1} functions"
            fix = f"choose with --entry; the others are {', '.join(rivals)}"
            ctx.diagnostics.append(Diagnostic("warning", cause, location_of(known[best]), fix))
        return known[best]


def _callee(call: func.CallOp) -> str:
    return str(call.callee.string_value())


def _measure(entry: func.FuncOp, known: dict[str, func.FuncOp]) -> None:
    """Refuses recursion, calls without a body, and a result that is too large or too deep."""
    sizes: dict[Operation, tuple[int, int]] = {}
    active: dict[func.FuncOp, list[func.CallOp]] = {}

    def size(op: Operation) -> tuple[int, int]:
        if isinstance(op, func.CallOp):
            ops, depth = sizes[known[_callee(op)]]
            return ops, depth - 1
        inner = [size(child) for child in children(op)]
        return 1 + sum(ops for ops, _ in inner), max((depth + 1 for _, depth in inner), default=0)

    stack = [entry]
    while stack:
        function = stack[-1]
        if function not in active:
            active[function] = [op for op in function.walk() if isinstance(op, func.CallOp)][::-1]
        if not active[function]:
            ops, depth = sizes[function] = size(stack.pop())
            del active[function]
            if function is entry and len(sizes) == 1:
                return
            if ops > MAX_OPS or depth > MAX_REGION_DEPTH:
                limit = f"{MAX_OPS:,} ops" if ops > MAX_OPS else f"{MAX_REGION_DEPTH} levels"
                cause = f"with its calls inlined, the function passes the limit of {limit}"
                raise error_at(function, cause, "turn repeated calls into a loop, or split it")
            continue
        call = active[function].pop()
        if (callee := known.get(_callee(call))) is None:
            fix = "give it a body, or use the math dialect's op for it"
            raise error_at(call, f"'{_callee(call)}' is only declared", fix)
        if callee in active:
            fix = "no pass lowers recursion: rewrite it as a loop"
            raise error_at(call, f"the call to '{_callee(call)}' is recursive", fix)
        if callee not in sizes:
            stack.append(callee)
