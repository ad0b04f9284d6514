"""A program made fit to run in the witness's process: closed, bounded, and with no poison."""

import re

from neura.isa.layout import Layout, Number
from neura.witness import arithmetic, library
from neura.witness.program import NativeProgram, Passed
from neura.witness.text import SYMBOL, Function, name_of, own_symbol, read_module, symbol, words

_LABEL = r'label %("[^"]*"|[-\w$.]+)'
_HINT = re.compile(
    r"call void @llvm\.(assume|lifetime\.|dbg\.|experimental\.noalias|prefetch|fake\.use)"
)
_ASSEMBLY = re.compile(r'asm (?:\w+ )*"[^"]+", "[^"]*"')
_FLOATS = {"f16": "half", "bf16": "bfloat", "f32": "float", "f64": "double"}

_TICK = """
declare void @witness.stop(i32)
declare void @witness.exhausted()
@witness.fuel = global i64 0
define void @witness.tick() {{
  %before = load i64, ptr @witness.fuel
  %after = sub i64 %before, 1
  store i64 %after, ptr @witness.fuel
  %spent = icmp slt i64 %after, 0
  br i1 %spent, label %stop, label %go
stop:
  {}
  unreachable
go:
  ret void
}}
"""


class Harness:
    """The `text` of a module whose function `witness.run` makes the program's call.

    That takes the address of each region and then of the result, as an array. The module needs:

    - `witness.stop`, which takes the number of one of the `stops` and does not return;
    - `witness.exhausted`, which does not return either;
    - each symbol of `borrowed` from the C library, and of `absent` at an address that faults.
    """

    def __init__(self, program: NativeProgram, printed: str) -> None:
        """`printed` is the program's text as LLVM prints it."""
        self._program, self._module = program, read_module(printed)
        self._dropped = set(map(symbol, program.dropped))
        self._helpers: dict[str, Function] = {}
        self.stops: list[str] = []
        self.borrowed: list[str] = []
        self.absent: list[str] = []
        self.defined: set[str] = set()
        """The global variables that `text` has."""
        self._undefined = {
            name
            for name, definition in self._module.globals.items()
            if definition.startswith(("external ", "extern_weak ", "ifunc "))
        }
        self._renamed: dict[str, str] = {}
        pieces = self._reached(self._entry())
        text = re.sub(SYMBOL, lambda x: self._renamed.get(x[0], x[0]), "\n".join(pieces))
        tick = _TICK.format(self._stop("does far more work than the simulation, and may never end"))
        helpers = map(str, self._helpers.values())
        self.text = "\n".join([*self._module.types, text, *helpers, tick, library.ALLOCATOR])

    def _stop(self, what: str) -> str:
        if what not in self.stops:
            self.stops.append(what)
        return f"call void @witness.stop(i32 {self.stops.index(what)})"

    def _reached(self, entry: Function) -> list[str]:
        """The entry, and the definition of all that it and the watched globals refer to."""
        pieces, seen = [str(entry)], set[str]()
        pending = re.findall(SYMBOL, pieces[0]) + [symbol(x.symbol) for x in self._program.watched]
        while pending:
            if (name := pending.pop()) in seen:
                continue
            seen.add(name)
            if name in self._module.functions:
                pieces.append(str(self._function(self._module.functions[name])))
            elif name in self._module.globals:
                pieces.append(self._global(name))
            else:
                continue
            pending += re.findall(SYMBOL, pieces[-1])
        # The address of a numbered block can be taken only before its function.
        return sorted(pieces, key=lambda piece: not piece.startswith("@"))

    def _global(self, name: str) -> str:
        if name not in self._undefined:
            self.defined.add(name)
            return f"{name} = {self._module.globals[name]}"
        if name_of(name) in library.STREAMS:
            return f"{name} = global ptr null"
        self.absent.append(name)
        return f"{name} = external global i8"

    def _function(self, function: Function) -> Function:
        name = name_of(function.symbol)
        if function.symbol in self._dropped:
            return library.idle(function)
        if function.body:
            function.body = self._body(function.body)
            return function
        found = library.stand_in(name, function)
        if what := library.ending(name):
            found = self._stub(function.symbol, what)
        if name.startswith("llvm."):
            if found:
                self._renamed[function.symbol] = own_symbol(function.symbol)
            return found or function
        if found is None and name in library.PURE:
            self.borrowed.append(function.symbol)
            return function
        return found or self._stub(function.symbol, f"calls {name}, which is not defined")

    def _stub(self, name: str, what: str) -> Function:
        return Function(name, "void", []).with_body(f"{self._stop(what)}; unreachable")

    def _body(self, body: list[str]) -> list[str]:
        """Burns fuel on entry and at each jump back, since every loop has one of those."""
        doomed, passed = _failed_assertions(body), set[str]()
        first = int(body[0].endswith(":"))
        found = [*body[:first], "call void @witness.tick()"]
        for line in body[first:]:
            if line.endswith(":"):
                passed.add(line[:-1])
            targets = re.findall(_LABEL, line) if "label %" in line else []
            if passed.intersection(targets):
                found.append("call void @witness.tick()")
            if line.startswith("br i1 ") and len(doomed.intersection(targets)) == 1:
                taken = "false" if targets[0] in doomed else "true"
                line = f"br i1 {taken}, label %{targets[0]}, label %{targets[1]}"
            found += self._instruction(line)
        return found

    def _instruction(self, line: str) -> list[str]:
        result, op, rest = "", *line.partition(" ")[::2]
        if rest.startswith("= "):
            result, (op, _, rest) = op, rest[2:].partition(" ")
        if op in (*arithmetic.SHIFTS, *arithmetic.DIVISIONS):
            left, right = words(rest, ",")
            type = words(left)[0]
            helper = arithmetic.binary(op, type, self._stop("divides by zero"))
            self._helpers[helper.symbol] = helper
            return [f"{result} = call {type} {helper.symbol}({left}, {type} {right})"]
        if op in ("fptosi", "fptoui"):
            operand, _, type = rest.rpartition(" to ")
            types = f"{arithmetic.suffix(type)}.{arithmetic.suffix(words(operand)[0])}"
            return [f"{result} = call {type} @llvm.{op}.sat.{types}({operand})"]
        if op == "alloca" and (scalar := re.fullmatch(r"(i\d+|float|double)(, align \d+)?", rest)):
            return [line, f"store {scalar[1]} zeroinitializer, ptr {result}"]
        if op in ("unreachable", "resume"):
            return [self._stop("reaches code that is marked unreachable"), "unreachable"]
        if op in ("load", "store"):
            names = self._undefined.intersection(re.findall(SYMBOL, words(rest, ",")[1]))
            if unknown := set(map(name_of, names)) - library.STREAMS:
                return [self._stop(f"uses {min(unknown)}, which is not defined"), line]
        if op not in ("call", "invoke", "callbr"):
            return [line]
        if _HINT.match(line):
            return []
        if _ASSEMBLY.search(line):
            stub = self._stub("@witness.assembly", "reaches inline assembly")
            self._helpers[stub.symbol] = stub
            return [re.sub(r" elementtype\([^)]*\)", "", _ASSEMBLY.sub(stub.symbol, line))]
        if re.search(r"@llvm\.(abs|ctlz|cttz)\.", line):
            return [line.replace(", i1 true)", ", i1 false)")]
        return [line]

    def _entry(self) -> Function:
        program, regions = self._program, self._program.signature.regions
        entry = self._module.functions[symbol(program.entry)]
        lines = [f"call void {symbol(name)}()" for name in program.constructors]
        for n in range(len(regions) + 1):
            lines.append(f"%slot{n} = getelementptr ptr, ptr %addresses, i64 {n}")
            lines.append(f"%region{n} = load ptr, ptr %slot{n}")
        arguments = []
        declared = [words(parameter)[:-1] for parameter in entry.parameters if parameter != "..."]
        for n, (passed, pieces) in enumerate(zip(program.parameters, declared, strict=True)):
            lines += _argument(f"%a{n}", passed, regions[passed.region].element, pieces[0])
            arguments.append(f"{' '.join(pieces)} %a{n}")
        *extension, type = words(entry.result)
        types = ", ".join(entry.types + ["..."] * ("..." in entry.parameters))
        call = f"call {' '.join(extension)} {type} ({types}) {entry.symbol}({', '.join(arguments)})"
        results = [n for n, region in enumerate(regions) if region.passed == "result"]
        if type == "void":
            lines.append(call)
        elif not results and re.fullmatch(r"i\d+", type) and int(type[1:]) < 64:
            widen = f"%wide = {'zext' if type == 'i1' else 'sext'} {type} %r to i64"
            lines += [f"%r = {call}", widen, f"store i64 %wide, ptr %region{len(regions)}"]
        else:
            place = results[0] if results else len(regions)
            lines += [f"%r = {call}", f"store {type} %r, ptr %region{place}, align 1"]
        return Function("@witness.run", "void", ["ptr %addresses"], "", [*lines, "ret void"])


def _argument(name: str, passed: Passed, element: Layout, type: str) -> list[str]:
    address = f"getelementptr i8, ptr %region{passed.region}, i64 {passed.offset or 0}"
    if passed.offset is None:
        return [f"{name} = {address}"]
    held = _FLOATS.get(element.type, element.type) if isinstance(element, Number) else type
    if (held, type) == ("float", "double"):
        cast = "fpext"
    elif held != type and re.fullmatch(r"i\d+i\d+", held + type):
        assert isinstance(element, Number)
        widen = "sext" if element.signed and held != "i1" else "zext"
        cast = widen if int(held[1:]) < int(type[1:]) else "trunc"
    else:
        return [f"{name}.at = {address}", f"{name} = load {type}, ptr {name}.at, align 1"]
    return [
        f"{name}.at = {address}",
        f"{name}.held = load {held}, ptr {name}.at, align 1",
        f"{name} = {cast} {held} {name}.held to {type}",
    ]


def _failed_assertions(body: list[str]) -> set[str]:
    """The blocks that lead only to a failed `assert`. Nothing follows one, so they are avoided."""
    doomed, jumps, label = set[str](), dict[str, set[str]](), ""
    for line in body:
        if line.endswith(":"):
            label = line[:-1]
        elif line.startswith("br "):
            jumps[label] = set(re.findall(_LABEL, line))
        elif "call " in line and library.FAILED_ASSERTION.search(line):
            doomed.add(label)
    doomed -= jumps.keys()
    while more := {label for label, targets in jumps.items() if targets <= doomed} - doomed:
        doomed |= more
    return doomed
