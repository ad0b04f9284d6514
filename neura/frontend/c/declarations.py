"""Names, scopes and the types that declarations give them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from pycparser import c_ast

from neura.errors import Location, NeuraError
from neura.frontend.c.flow import unset
from neura.frontend.c.memory import Memory
from neura.frontend.c.model import (
    BOOL,
    DOUBLE,
    FLOAT,
    INT,
    UINT,
    VOID,
    Array,
    Datum,
    Number,
    Pointer,
    PointerTo,
    Scalar,
    Type,
    Variable,
)
from neura.frontend.c.syntax import Syntax, Unit, walk

Meaning = Variable | Pointer | Scalar | Type
"""A variable, the address of an array, an enumerator, or a type."""

_WIDTHS = {"": 32, "char": 8, "short": 16, "long": 64, "long long": 64}
_OTHERS: dict[str, Type] = {"void": VOID, "_Bool": BOOL, "float": FLOAT, "double": DOUBLE}
_STRUCT = ("struct is not supported", "keep each field in a variable or an array of its own")
_UNION = ("union is not supported", "use separate variables")
FUNCTION_POINTER = ("function pointers are not supported", "call the function by its name")
_REFUSALS = {
    "Struct": _STRUCT,
    "StructRef": _STRUCT,
    "Union": _UNION,
    "FuncDecl": FUNCTION_POINTER,
    "Goto": ("goto is not supported", "use a loop with break, continue or return"),
    "CompoundLiteral": ("compound literals are not supported", "declare a variable for it"),
    "Compound": ("statement expressions are not supported", "use an inline function"),
    "GenericSelection": ("_Generic is not supported", "write the case that applies"),
    "InitList": ("a list in braces cannot stand here", "give one value"),
    **dict.fromkeys(
        ("Case", "Default"),
        ("a case label inside another statement is not supported", "put it directly in its switch"),
    ),
}


def file_names(unit: Unit) -> dict[str, Syntax]:
    """What declares each name of the file: its definition, if it has one."""

    def rank(node: Syntax) -> int:
        if not isinstance(node, c_ast.Decl):
            return 3
        if isinstance(node.type, c_ast.FuncDecl):
            return 0
        return 3 if node.init else 1 if "extern" in node.storage else 2

    names: dict[str, Syntax] = {}
    for item in unit.items:
        declaration = item.decl if isinstance(item, c_ast.FuncDef) else item
        if not isinstance(declaration, c_ast.Decl | c_ast.Typedef):
            continue
        for enum in walk(declaration.type):
            if isinstance(enum, c_ast.Enum) and enum.values:
                names.update({member.name: enum for member in enum.values.enumerators})
                names[f"enum {enum.name}"] = enum
        if (old := names.get(declaration.name)) and rank(old) == rank(item) == 3:
            if not isinstance(item, c_ast.Typedef):
                cause = f"'{declaration.name}' is defined twice"
                raise NeuraError(cause, unit.place(declaration), "rename one of them")
            if not str(unit.place(old)).startswith("<"):
                continue  # A repeated typedef may name itself. One may replace a header's.
        if declaration.name and (old is None or rank(item) >= rank(old)):
            names[declaration.name] = item
    return names


class Declarations(Memory, ABC):
    """The layer of the translator that keeps scopes, looks up names and reads types."""

    def __init__(self, unit: Unit, names: dict[str, Syntax]) -> None:
        super().__init__(Location(unit.name))
        self.unit, self.names = unit, names
        self.file_scope: dict[str, Meaning] = {}
        """Filled as names are used, so that what the entry does not reach does no harm."""
        self.scopes: list[dict[str, Meaning]] = []
        self.variables: dict[Syntax, Variable] = {}
        """Nothing recurses, so a declaration has one variable however often it is translated."""
        self.lasting: dict[Syntax, Meaning] = {}
        self.only_type = False
        """Whether only the type of the expression is wanted."""
        self._pending: set[str] = set()

    @abstractmethod
    def value(self, node: Syntax) -> Datum: ...

    @abstractmethod
    def declare(self, node: Syntax) -> None: ...

    @contextmanager
    def at(self, node: Syntax) -> Iterator[None]:
        before, self.where = self.where, self.unit.place(node) or self.where
        yield
        self.where = before

    @contextmanager
    def typing(self, only_type: bool) -> Iterator[None]:
        before, self.only_type = self.only_type, only_type
        yield
        self.only_type = before

    def refusal(self, node: Syntax) -> NeuraError:
        kind = type(node).__name__
        return self.error(*_REFUSALS.get(kind, (f"{kind} is not supported", "write it in C99")))

    @contextmanager
    def scope(self) -> Iterator[None]:
        self.scopes.append({})
        yield
        for meaning in self.scopes.pop().values():
            if isinstance(meaning, Variable) and meaning not in self.lasting.values():
                self.forget(meaning)

    def bind(self, name: str, meaning: Meaning) -> None:
        scope = self.scopes[-1] if self.scopes else self.file_scope
        if self.scopes and isinstance(scope.get(name), Variable):
            raise self.error(f"'{name}' is declared twice", "rename one of them")
        scope[name] = meaning

    def is_local(self, name: str) -> bool:
        return any(name in scope for scope in self.scopes)

    def lookup(self, name: str) -> Meaning:
        for scope in (*reversed(self.scopes), self.file_scope):
            if name in scope:
                return scope[name]
        if (node := self.names.get(name)) is None or name in self._pending:
            raise self.error(f"'{name}' is not declared", "declare it, or define it with -D")
        if isinstance(node, c_ast.FuncDef) or isinstance(
            getattr(node, "type", None), c_ast.FuncDecl
        ):
            raise self.error(*FUNCTION_POINTER)
        scopes, self.scopes, use = self.scopes, [], self.where
        self._pending.add(name)
        try:
            with self.unevaluated(), self.typing(False), self.at(node):
                self.state = {}
                self.type_of(node) if isinstance(node, c_ast.Enum) else self.declare(node)
        except NeuraError as error:
            if isinstance(node, c_ast.Typedef):  # The use says more than a header's line does.
                raise NeuraError(error.diagnostic.cause, use, error.diagnostic.fix) from None
            raise
        self.scopes = scopes
        return self.file_scope[name]

    def variable(self, node: Syntax, name: str | None, type: Type) -> Variable:
        if not isinstance(type, Number | PointerTo):
            raise self.error(f"'{name}' cannot have this type", "make it a number or a pointer")
        variable = self.variables.setdefault(node, Variable(name, type, unset(type)))
        variable.type, variable.initial = type, unset(type)
        return variable

    def number(self, node: Syntax) -> Scalar:
        if not isinstance(value := self.value(node), Scalar):
            with self.at(node):
                raise self.error("a number is needed here, not a pointer", "add a subscript")
        return value

    def integer(self, node: Syntax) -> Scalar:
        if (value := self.number(node)).type.real:
            with self.at(node):
                raise self.error("an integer is needed here", "cast it to int")
        return value

    def constant(self, node: Syntax) -> int:
        if (known := self.integer(node).known) is None:
            with self.at(node):
                raise self.error("a constant is needed here", "use a number, a macro or an enum")
        return known

    def type_of(self, node: Syntax) -> Type:
        with self.at(node), self.typing(False):
            match node:
                case c_ast.TypeDecl() | c_ast.Typename():
                    return self.type_of(node.type)
                case c_ast.PtrDecl():
                    return PointerTo(self.type_of(node.type))
                case c_ast.ArrayDecl():
                    size = node.dim and self.exact(self.integer(node.dim))
                    return Array(self.type_of(node.type), size)
                case c_ast.IdentifierType():
                    return self._named(node.names)
                case c_ast.Enum():
                    return self._enum(node)
            raise self.refusal(node)

    def _named(self, words: list[str]) -> Type:
        core = " ".join(word for word in words if word not in ("signed", "unsigned", "int"))
        if core in _WIDTHS:
            return Number(f"i{_WIDTHS[core]}", "unsigned" not in words)
        if core in _OTHERS:
            return _OTHERS[core]
        declared = len(words) == 1 and (core in self.names or self.is_local(core))
        if declared and isinstance(type := self.lookup(core), Type):
            return type
        fix = "use float, double or an integer of up to 64 bits"
        raise self.error(f"{' '.join(words)} is not supported", fix)

    def _enum(self, node: Syntax) -> Type:
        if node.values is None:
            declared = self.lookup(f"enum {node.name}")
            assert isinstance(declared, Number)
            return declared
        type, value = UINT, -1
        for member in node.values.enumerators:
            value = self.constant(member.value) if member.value else value + 1
            if not INT.holds(value):
                raise self.error(f"'{member.name}' does not fit in an int", "use a const variable")
            type = INT if value < 0 else type
            self.bind(member.name, Scalar.of(INT, value))
        self.bind(f"enum {node.name}", type)
        return type
