"""Statements and calls: one function of the file, with all that it calls inlined."""

from collections.abc import Sequence
from functools import partial

from pycparser import c_ast

from neura.frontend.c import library
from neura.frontend.c.declarations import FUNCTION_POINTER
from neura.frontend.c.flow import BROKE, CONTINUED, RETURNED
from neura.frontend.c.graph import DraftValue, Form, Function, Ref
from neura.frontend.c.loops import Loops
from neura.frontend.c.memory import start_of
from neura.frontend.c.model import (
    BOOL,
    FALSE,
    TRUE,
    VOID,
    Array,
    Buffer,
    Datum,
    Number,
    PointerTo,
    Scalar,
    Type,
    Variable,
    peeled,
    promoted,
)
from neura.frontend.c.syntax import Syntax, Unit

_MOST_NESTED_EXITS = 24
"""Past this depth, what follows a jump is guarded statement by statement."""


def translate(unit: Unit, names: dict[str, Syntax], name: str) -> Function:
    translator = _Translator(unit, names)
    try:
        return translator.entry(names[name])
    except RecursionError:
        fix = "split it into smaller statements, or make fewer calls within calls"
        raise translator.error("the code nests too deeply", fix) from None


class _Translator(Loops):
    """The whole translator of one entry function, whose own layer is statements and calls."""

    def __init__(self, unit: Unit, names: dict[str, Syntax]) -> None:
        super().__init__(unit, names)
        self._calls: dict[Syntax, Variable | None] = {}
        """The functions being inlined, outermost first, each with its result."""
        self._jumps: list[Variable] = []
        """Those that may stand here."""

    def results(self) -> list[Variable]:
        return [result for result in self._calls.values() if result]

    def entry(self, function: Syntax) -> Function:
        self.where = where = self.unit.place(function.decl) or self.where
        result = self._inline(function, None)
        if result is not None:
            if not isinstance(result, Scalar):
                fix = "return an index, or write to an array that is passed in"
                raise self.error("the entry function cannot return a pointer", fix)
            self.body.yields = [result.ref]
        return Function(function.decl.name, where, self.body, self.globals)

    def call(self, node: Syntax) -> Datum | None:
        if not isinstance(node.name, c_ast.ID) or self.is_local(name := node.name.name):
            raise self.error(*FUNCTION_POINTER)
        function = self.names.get(name)
        defined = isinstance(function, c_ast.FuncDef)
        if (
            function
            and not defined
            and not isinstance(getattr(function, "type", 0), c_ast.FuncDecl)
        ):
            raise self.error(*FUNCTION_POINTER)
        if not defined and (refusal := library.refusal(self, name)):
            raise refusal
        if function in self._calls:
            raise self.error(f"recursion is not supported: '{name}' calls itself", "use a loop")
        # gcc evaluates arguments from the right.
        arguments = [
            self.value(argument) for argument in (node.args.exprs if node.args else [])[::-1]
        ]
        if defined:
            return self._inline(function, arguments[::-1])
        return library.call(self, name, arguments[::-1])

    def _parameters(self, function: Syntax) -> list[Syntax]:
        listed = function.decl.type.args.params if function.decl.type.args else []
        if any(isinstance(parameter, c_ast.EllipsisParam) for parameter in listed):
            raise self.error("variadic functions are not supported", "list the parameters")
        if any(isinstance(parameter, c_ast.ID) for parameter in listed):
            raise self.error("old-style parameters are not supported", "give each its type")
        if len(listed) == 1 and not listed[0].name and self.type_of(listed[0].type) == VOID:
            return []
        return list(listed)

    def _inline(self, function: Syntax, arguments: list[Datum] | None) -> Datum | None:
        """With no arguments, they are those of the function being built."""
        self.spend()
        name, place = function.decl.name, self.unit.place(function.decl)
        if place in self.unit.broken:
            raise self.unit.broken[place]
        outer, only_type = (self.scopes, self._jumps), self.only_type
        self.scopes, self._jumps = [], []
        parameters = self._parameters(function)
        if arguments is not None and len(arguments) != len(parameters):
            noun = "argument" if len(parameters) == 1 else "arguments"
            wanted = f"{len(parameters)} {noun}"
            raise self.error(f"'{name}' takes {wanted}, not {len(arguments)}", "correct the call")
        type = self.type_of(function.decl.type.type)
        result = self._calls[function] = (
            None if type == VOID else self.variable(function, None, type)
        )
        with self.scope(), self.typing(False):
            for n, parameter in enumerate(parameters):
                declared = self.type_of(parameter.type)
                type = PointerTo(declared.element) if isinstance(declared, Array) else declared
                variable = self.variable(parameter, parameter.name, type)
                if arguments is None:
                    with self.at(parameter):
                        self.write(variable, self._argument(parameter.name or f"arg{n}", declared))
                else:
                    self.write(variable, self.coerce(arguments[n], type))
                self.bind(parameter.name or str(n), variable)
            if result and only_type and isinstance(result.type, Number):
                self.write(result, Scalar(result.type, DraftValue(result.type.ir)))
            else:
                self.statement(function.body)
        self.clear(RETURNED)
        del self._calls[function]
        self.scopes, self._jumps = outer
        if result is None:
            return None
        value = self.current(result)
        self.forget(result)
        return value

    def _argument(self, name: str, type: Type) -> Datum:
        if isinstance(type, Number):
            self.body.arguments.append(DraftValue(type.ir, name=name, top=True, affine=True))
            return Scalar(type, self.body.arguments[-1])
        assert isinstance(type, Array | PointerTo)
        array = type if isinstance(type, Array) else Array(type.target, None)
        buffer = self.buffer(name, array)
        self.body.arguments.append(buffer.value)
        for dimension in range(len(buffer.sizes) - 1, 0, -1):
            self._check_size(array, buffer, dimension)
        return start_of(array.element, buffer)

    def _check_size(self, array: Array, buffer: Buffer, dimension: int) -> None:
        """Faults unless an argument's dimension has the variable size that it is declared with.

        Seeded inputs reach exactly that size: the first fault asks for it, and to read a stride,
        unlike a size, does not make them start larger.
        """
        size = buffer.sizes[dimension]
        if size is None or size.value is not None:
            return
        read = self.add("stride", [buffer.value, self.index(Form(dimension - 1))])
        stride = self.result(read, "index")
        wanted = self.index(self.count_of(buffer.sizes[dimension:]))

        def fault() -> None:
            short = self.op("icmp_slt", "i1", stride, wanted)
            outside = Form.of(self.op("sel", "index", short, self.index(size - 1), stride))
            at = [outside if n == dimension else Form() for n in range(len(buffer.sizes))]
            element = peeled(array)[0]
            assert isinstance(element, Number)
            loaded = self.result(self.add("load", [buffer.value], at), element.ir)
            flag = self.truth(Scalar(element, loaded))
            # This is never reached. It keeps the load from being removed as dead.
            self.add("step", [self.op("sel", "index", flag, stride, wanted)])

        def fault_unless_empty() -> None:
            filled = self.op("icmp_sgt", "i1", wanted, self.index(Form()))
            self.branch(filled, fault, lambda: None)

        self.branch(self.op("icmp_ne", "i1", stride, wanted), fault_unless_empty, lambda: None)

    def statement(self, node: Syntax) -> None:
        with self.at(node):
            self.spend()
            match node:
                case c_ast.Compound():
                    with self.scope():
                        self._sequence(node.block_items or [])
                case c_ast.Decl() | c_ast.Typedef():
                    self.declare(node)
                case c_ast.DeclList():
                    self._sequence(node.decls)
                case c_ast.If():
                    arms = [
                        partial(self._sequence, [arm] if arm else [])
                        for arm in (node.iftrue, node.iffalse)
                    ]
                    self.branch(self.condition(node.cond), *arms)
                case c_ast.For() | c_ast.While() | c_ast.DoWhile():
                    jumps, self._jumps = self._jumps, [BROKE, CONTINUED]
                    with self.scope():
                        if getattr(node, "init", None):
                            self.statement(node.init)
                        self.loop(node)
                    self._jumps = jumps
                case c_ast.Switch():
                    jumps, self._jumps = self._jumps, [BROKE, *self._jumps]
                    with self.scope():
                        self._switch(node)
                    self._jumps = jumps
                case c_ast.Break() | c_ast.Continue():
                    flag = BROKE if isinstance(node, c_ast.Break) else CONTINUED
                    if flag not in self._jumps:
                        word = type(node).__name__.lower()
                        raise self.error(f"'{word}' is outside any loop", "remove it")
                    self.state[flag] = Scalar(BOOL, TRUE)
                case c_ast.Return():
                    self._return(node.expr)
                case c_ast.Label():
                    self._sequence([node.stmt] if node.stmt else [])
                case c_ast.StaticAssert():
                    if not self.constant(node.cond):
                        raise self.error("the static assertion fails", "check the macros")
                case c_ast.EmptyStatement() | c_ast.Pragma():
                    pass
                case _:
                    self.evaluate(node)

    def _return(self, expression: Syntax | None) -> None:
        result = list(self._calls.values())[-1]
        if expression and result:
            self.write(result, self.coerce(self.value(expression), result.type))
        elif expression:
            self.evaluate(expression)
        self.state[RETURNED] = Scalar(BOOL, TRUE)

    def _sequence(self, items: Sequence[Syntax]) -> None:
        for n, item in enumerate(items):
            if self.jumped() == FALSE:
                self.statement(item)
            elif len(self.known.maps) < _MOST_NESTED_EXITS or isinstance(item, c_ast.Decl):
                self.unless_jumped(partial(self._sequence, items[n:]))
                return
            else:
                self.unless_jumped(partial(self.statement, item))

    def _switch(self, node: Syntax) -> None:
        subject = self.integer(node.cond)
        type = promoted(subject.type)
        body = node.stmt.block_items or [] if isinstance(node.stmt, c_ast.Compound) else [node.stmt]
        cases = [item for item in body if isinstance(item, c_ast.Case | c_ast.Default)]
        matches: dict[Syntax, Ref] = {}
        matched: Ref = FALSE
        for item in body:
            with self.at(item):
                if isinstance(item, c_ast.Case):
                    label = Scalar.of(type, self.constant(item.expr))
                    matches[item] = self.truth(self.arithmetic("==", subject, label))
                    matched = self.op("or", "i1", matched, matches[item])
                elif isinstance(item, c_ast.Decl | c_ast.Typedef):
                    self.declare(item)
        entered: Ref = FALSE
        for case in cases:
            entered = self.op("or", "i1", entered, matches.get(case) or self.negated(matched))
            items = list(case.stmts or [])
            for item in items:  # Its scope reaches into the later cases.
                if isinstance(item, c_ast.Decl) and isinstance(item.type, c_ast.ArrayDecl):
                    with self.at(item):
                        raise self.error("an array is declared directly in a case", "add braces")
            ends = bool(items) and isinstance(items[-1], c_ast.Break)
            run = partial(self._sequence, items[:-1] if ends else items)
            self.branch(entered, run, lambda: None)
            entered = FALSE if ends else entered
        self.clear(BROKE)
