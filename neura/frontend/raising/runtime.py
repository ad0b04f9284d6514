"""What the functions mean that a program only declares, where they do more than compute."""

import re
from functools import partial

from neura.frontend.llvm.ir import Instruction, bare
from neura.frontend.raising.bulk import copy, fill
from neura.frontend.raising.choices import choose_value, selected
from neura.frontend.raising.drafter import Drafter
from neura.frontend.raising.frames import Frame
from neura.frontend.raising.graph import Form
from neura.frontend.raising.instructions import parts_of, scalar_of
from neura.frontend.raising.integers import resized, value_of
from neura.frontend.raising.memory import Memory
from neura.frontend.raising.pointers import compared_pointers, follow, shifted
from neura.frontend.raising.values import NULL, Cell, Pointer, Target, Value, number, pointer
from neura.isa.layout import POINTER, VOID, Number, leaves
from neura.isa.types import FALSE, Constant
from neura.witness.library import FAILED_ASSERTION, ending

OUTPUT = re.compile(
    r"(__)?v?f?printf(_chk)?|f?puts|f?putc|putchar|fwrite|fflush|perror"
    r"|_Z(NK?)?St.*basic_ostream.*|_ZNSo.*|_ZSt4endl.*|_ZStls.*"
)
"""The functions that only print."""

_ALLOCATES = r"malloc|_Zn[wa]m.*"
_FREES = r"free|_Zd[la]Pv.*"
_COPIES = r"(llvm\.|__)?mem(cpy|move)(\..*|_chk)?"
_FILLS = r"(llvm\.|__)?memset(\..*|_chk)?"
_GIVES_FIRST = (
    r"llvm\.(expect|threadlocal\.address|(launder|strip)\.invariant|(ptr\.)?annotation).*"
)
_IDLE = (
    rf"{FAILED_ASSERTION.pattern}|atexit|__cxa_(thread_)?atexit|_ZNSt8ios_base4Init[CD]1Ev"
    r"|llvm\.(assume|lifetime|invariant|dbg|stacksave|stackrestore|prefetch|va_end|donothing"
    r"|experimental\.noalias|fake\.use|sideeffect|var\.annotation|is\.constant).*"
)
_MASKED = r"llvm\.masked\.(load|store|gather|scatter)\..*"
_OTHERS = r"calloc|realloc|aligned_alloc|memalign|posix_memalign|llvm\.(va_start|objectsize).*"
_KNOWN = re.compile(
    "|".join((_ALLOCATES, _FREES, _COPIES, _FILLS, _GIVES_FIRST, _IDLE, _MASKED, _OTHERS))
)
_HEAP = re.compile(f"{_ALLOCATES}|{_FREES}|calloc|realloc|aligned_alloc|memalign|posix_memalign")

_WAYS_OUT = {
    r".*(scanf|printf)|getchar|f?getc|f?gets|f?(open|close|read|write|seek)": (
        "pass data in and out as arguments, or choose a function without it with --entry"
    ),
    r"s?rand(om)?|drand48|time|clock.*|gettimeofday|ato[ifl]|strto.*|getenv": (
        "pass the values as arguments"
    ),
    r"_?(sig)?(set|long)jmp": "return a status instead",
    r"std::.*": "its code is not in the headers, so write it yourself or use another",
    r"llvm\..*": "compile for a plain processor, without its vector extensions",
}


def is_known(name: str) -> bool:
    return bool(_KNOWN.fullmatch(name) or ending(name))


def needs_system(name: str) -> bool:
    """Whether a function prints, allocates or exits, as a kernel's test driver does."""
    return bool(OUTPUT.fullmatch(name) or _HEAP.fullmatch(name) or ending(name))


def stop_message(call: Instruction) -> str:
    """For the call, or the `unreachable`, with which a path ends."""
    name = bare(call.callee or "@")
    if not name:
        return "this should not be reached"
    return f"the program {ending(name) or f'calls {name}'}"


def refusal(name: str) -> tuple[str, str]:
    """The cause and the way out, for a function that has no meaning here."""
    for pattern, fix in _WAYS_OUT.items():
        if re.fullmatch(pattern, name):
            return f"'{name}' is not supported", fix
    cause = f"'{name}' is neither defined nor a supported library function"
    return cause, "define it, or name the file that does after this one"


def dropped(d: Drafter, name: str, call: Instruction, values: list[Value]) -> Value:
    """The result of a function that only prints. That of C++'s `<<` is its stream."""
    if call.type == POINTER or not isinstance(call.type, Number) or call.type == VOID:
        return next((value for value in values if isinstance(value, Pointer)), None)
    cause = f"the result of '{name}' is used, but the call is dropped"
    return d.unknown(call.type.type, d.error(cause, "do not use the result"))


class Runtime:
    """The heap and the block operations of one draft."""

    def __init__(self, memory: Memory) -> None:
        self.d, self.memory, self.heap = memory.d, memory, memory.heap

    def call(self, frame: Frame, name: str, call: Instruction, values: list[Value]) -> Value:
        d, memory = self.d, self.memory
        if ending(name):
            d.check(FALSE, stop_message(call))
        elif re.fullmatch(_GIVES_FIRST, name):
            return values[0]
        elif re.fullmatch(_COPIES, name):
            target, source = pointer(values[0]), pointer(values[1])
            copy(memory, target, source, self._length(values[2]), may_overlap="move" in name)
            return target
        elif re.fullmatch(_FILLS, name):
            byte, target = resized(d, number(values[1], "i8"), "i8"), pointer(values[0])
            if "auto-init" in call.flags:
                self._clear(target)
            else:
                fill(memory, target, byte, self._length(values[2]))
            return target
        elif name.startswith("llvm.va_start"):
            for place in pointer(values[0]).targets:
                cause = "a variadic function is not supported"
                place.object.refusal = d.error(cause, "list the parameters")
        elif name.startswith("llvm.objectsize"):
            return Constant.of("i64", -1 if values[1] == FALSE else 0)
        elif re.fullmatch(_MASKED, name):
            return self._masked(call, values)
        elif _HEAP.fullmatch(name):
            return self._heap(frame, name, call, values)
        return None

    def _length(self, value: Value) -> Form:
        return value_of(self.d, number(value, "i64"))

    def _masked(self, call: Instruction, values: list[Value]) -> Value:
        """A load or a store of those lanes of a vector whose flags hold."""
        stores = call.type == VOID
        vector = call.operands[1].type if stores else call.type
        data, places, mask = values if stores else (values[2], values[0], values[1])
        type, found = scalar_of(vector), list[Value]()
        for n, (lane, flag) in enumerate(zip(parts_of(data, vector), parts_of(mask, vector))):
            if isinstance(places, tuple):
                place = pointer(places[n])
            else:
                place = shifted(pointer(places), Form(n * type.size))
            self.memory.use_as(place, type)
            store = partial(self.memory.store, place, lane, type)
            access = store if stores else partial(self.memory.load, place, type)
            when = number(flag, "i1")
            found.append(selected(self.d, when, choose_value(self.d, when, access), lane))
        return None if stores else tuple(found)

    def _clear(self, variable: Pointer) -> None:
        """A variable without an initialiser forgets what it held in the iteration before."""
        for object in (target.object for target in variable.targets):
            for leaf in leaves(object.element):
                if isinstance(cell := (object.holders or {}).get(leaf.offset), Cell):
                    self.d.cells[cell] = (
                        None if leaf.type == POINTER else Constant(leaf.type.type, 0)
                    )

    def _heap(self, frame: Frame, name: str, call: Instruction, values: list[Value]) -> Value:
        if re.fullmatch(_FREES, name):
            self.heap.free(pointer(values[0]))
            return None
        if name == "calloc":
            length = self.d.product(self._length(values[0]), self._length(values[1]))
        else:
            length = self._length(values[0 if re.fullmatch(_ALLOCATES, name) else -1])
        object = self.memory.objects.get(
            (frame.path, call), frame.routine.receiver_of(call) or "heap"
        )
        made = self.heap.malloc(object, length)
        if name == "calloc":
            fill(self.memory, made, Constant("i8", 0), length)
        elif name == "realloc":
            self._move(pointer(values[0]), made, length)
        elif name == "posix_memalign":
            self.memory.store(pointer(values[0]), made, POINTER)
            return None
        return made

    def _move(self, old: Pointer, new: Pointer, length: Form) -> None:
        """A block of a pool has no length of its own, but the pool goes on past the new one."""
        d = self.d

        def copy_from(target: Target) -> None:
            had = self.heap.lengths.get(target.object)
            if had is None and target.object is not new.targets[0].object:
                size = target.object.sizes[0] if target.object.sizes else Form(1)
                if size is None:
                    raise d.error("'realloc' is given an argument", "copy it to a new block")
                had = size * target.object.element.size - target.offset
            kept = length - d.at_least(length - had, 0) if had else length
            copy(self.memory, new, Pointer((target,)), kept)

        is_set = compared_pointers(d, "ne", old, NULL)
        choose_value(d, is_set, lambda: follow(d, old, copy_from))
