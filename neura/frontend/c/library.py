"""The functions of the C library that are supported, and why the others are not."""

import math
from dataclasses import replace

from neura.errors import NeuraError
from neura.frontend.c.graph import Form
from neura.frontend.c.memory import Memory
from neura.frontend.c.model import (
    BOOL,
    DOUBLE,
    FLOAT,
    INT,
    LONG,
    UINT,
    Buffer,
    Datum,
    Number,
    Pointer,
    Scalar,
)
from neura.isa.types import Constant, byte_size

_UNARY = (
    "sqrt cbrt exp exp2 expm1 log log2 log10 log1p erf sin cos tan asin acos atan "
    "sinh cosh tanh asinh acosh atanh floor ceil round fabs"
)
_REAL = {
    **{name: (name, 1) for name in _UNARY.split()},
    "trunc": ("ftrunc", 1),
    "rint": ("roundeven", 1),
    "nearbyint": ("roundeven", 1),
    "pow": ("powf", 2),
    "atan2": ("atan2", 2),
    "copysign": ("copysign", 2),
    "fma": ("fma", 3),
    "fmod": ("frem", 2),
    "fmin": ("fminnum", 2),
    "fmax": ("fmaxnum", 2),
}

_PURE: dict[str, tuple[str, int, Number, Number]] = {
    **{
        name + suffix: (opcode, arity, type, type)
        for name, (opcode, arity) in _REAL.items()
        for suffix, type in (("", DOUBLE), ("f", FLOAT))
    },
    **{
        prefix + name + suffix: (_REAL[name][0], 1, type, LONG)
        for prefix in ("l", "ll")
        for name in ("round", "rint")
        for suffix, type in (("", DOUBLE), ("f", FLOAT))
    },
    "abs": ("abs", 1, INT, INT),
    **dict.fromkeys(("labs", "llabs"), ("abs", 1, LONG, LONG)),
    **{
        f"__builtin_{name}{suffix}": (opcode, 1, type, INT)
        for name, opcode in (("popcount", "ctpop"), ("clz", "ctlz"), ("ctz", "cttz"))
        for suffix, type in (("", UINT), ("l", LONG), ("ll", LONG))
    },
}
"""Each function's opcode, how many arguments it takes, their type and its own."""

_CLASSES = ("isnan", "isinf", "isfinite")
_BYTES = ("memset", "memcpy")
_WAYS_OUT = {
    "malloc calloc realloc free aligned_alloc posix_memalign alloca": (
        "declare a local array, or pass one as an argument"
    ),
    "printf fprintf sprintf snprintf puts fputs putchar fputc scanf fscanf sscanf getchar fgets "
    "fopen fclose fread fwrite fflush perror": (
        "pass data in and out as arguments, or choose a function without it with --entry"
    ),
    "rand srand random drand48 time clock gettimeofday clock_gettime atoi atof": (
        "pass the values as arguments"
    ),
    "exit abort": "return instead",
}


def refusal(b: Memory, name: str) -> NeuraError | None:
    """Why a function that the file does not define cannot be called, if it cannot."""
    if name in _PURE or name.removeprefix("__builtin_") in (*_PURE, *_CLASSES, *_BYTES):
        return None
    for names, fix in _WAYS_OUT.items():
        if name in names.split():
            return b.error(f"'{name}' is not supported", fix)
    cause = f"'{name}' is neither defined in this file nor a supported library function"
    return b.error(cause, "define it here, or #include the file that does")


def call(b: Memory, name: str, arguments: list[Datum]) -> Datum:
    name = name if name in _PURE else name.removeprefix("__builtin_")
    arity = _PURE[name][1] if name in _PURE else 3 if name in _BYTES else 1
    if len(arguments) != arity:
        noun = "argument" if arity == 1 else "arguments"
        cause = f"'{name}' takes {arity} {noun}, not {len(arguments)}"
        raise b.error(cause, "correct the call")
    if name in _BYTES:
        return _bytes(b, name, arguments)
    numbers = [argument for argument in arguments if isinstance(argument, Scalar)]
    if len(numbers) < arity:
        raise b.error(f"'{name}' takes numbers, not pointers", "add a subscript")
    if name in _CLASSES:
        return _classify(b, name, numbers[0])
    opcode, _, type, result = _PURE[name]
    refs = [b.convert(number, type).ref for number in numbers]
    return b.convert(Scalar(type, b.op(opcode, type.ir, *refs)), result)


def _classify(b: Memory, name: str, value: Scalar) -> Scalar:
    value = value if value.type.real else b.convert(value, DOUBLE)
    if name == "isnan":
        return b.arithmetic("!=", value, value)
    top, bottom = (Scalar.of(value.type, limit) for limit in (math.inf, -math.inf))
    if name == "isinf":
        return b.arithmetic("-", b.arithmetic("==", value, top), b.arithmetic("==", value, bottom))
    return b.arithmetic("&", b.arithmetic("<", value, top), b.arithmetic(">", value, bottom))


def _bytes(b: Memory, name: str, arguments: list[Datum]) -> Datum:
    """memset and memcpy, as loops over whole elements."""
    target, source, length = arguments
    proviso = ", with a constant byte" if name == "memset" else ""
    wrong = b.error(
        f"'{name}' is supported only on whole elements of arrays of one type{proviso}",
        "write it as a loop",
    )
    if not isinstance(target, Pointer) or not isinstance(length, Scalar) or length.type.real:
        raise wrong
    if not isinstance(base := b.base_of(target), Buffer):
        raise wrong
    type = BOOL if base.value.type == "i1" else Number(base.value.type)
    size, total = byte_size(type.ir), b.form(length)
    if any(part % size for part in (total.constant, *(factor for _, factor in total.terms))):
        raise wrong
    count = b.quotient(total, Form(size))

    def element(pointer: Pointer, n: Form) -> Pointer:
        return b.moved(replace(pointer, target=type, flat=True), n)

    if name == "memcpy" and isinstance(source, Pointer):
        origin = source
        b.repeat([count], lambda n: b.store(element(target, n), b.load(element(origin, n))))
    elif name == "memset" and isinstance(source, Scalar) and source.known is not None:
        word = int.from_bytes(bytes([source.known & 255]) * size)
        value = Scalar(type, Constant(type.ir, word & (1 << type.bits) - 1))
        if count == b.count_of([size or Form(-1) for size in base.sizes]) and not any(
            subscript != Form() for subscript in target.subscripts
        ):
            sizes = [b.count_of([size]) for size in base.sizes]
            b.repeat(sizes, lambda *indices: b.store(Pointer(type, base, indices), value))
        else:
            b.repeat([count], lambda n: b.store(element(target, n), value))
    else:
        raise wrong
    return target
