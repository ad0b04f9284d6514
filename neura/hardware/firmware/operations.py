"""The operation table's ops as C functions, one for each op and its types."""

from collections.abc import Sequence

from neura.hardware.firmware.scalars import c_type, from_word, literal, signed, to_word
from neura.isa.half_floats import Step, follow, steps_of
from neura.isa.ops import FLOAT_PREDICATES, INTEGER_PREDICATES, OPS
from neura.isa.types import HALF_FLOATS, WIDTH, is_float

_RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}


def _float_compare(predicate: str) -> str:
    unordered = "(isnan(a) || isnan(b))"
    special = {"true": "1", "false": "0", "uno": unordered, "ord": f"!{unordered}"}
    if predicate in special:
        return special[predicate]
    relation = f"a {_RELATIONS[predicate[1:]]} b"
    return f"{unordered} || {relation}" if predicate[0] == "u" else f"!{unordered} && {relation}"


_LIBRARY_NAMES = {"ftrunc": "trunc", "roundeven": "rint", "powf": "pow", "frem": "fmod"}
_LIBRARY_OPS = (
    *("sqrt", "cbrt", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "erf", "erfc"),
    "fabs",
    *("sin", "cos", "tan", "asin", "acos", "atan", "atan2"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
    *("floor", "ceil", "round", "copysign", "fma", *_LIBRARY_NAMES),
)

# fmt: off
EXPRESSIONS = {
    "mov": "a", "sel": "a ? b : c",
    "add": "a + b", "sub": "a - b", "abs": "magnitude(a)", "mul": "a * b",
    "mulh": "high_product((uint64_t)a, (uint64_t)b, {w}, 1)", "mulhu": "high_product(a, b, {w}, 0)",
    "carry": "b > (UINT64_MAX >> (64 - {w})) - a",
    "div": "quotient(a, b)", "rem": "leftover(a, b)", "divu": "a / b", "remu": "a % b",
    "floordiv": "floor_quotient(a, b)",
    "ceildiv": "floor_quotient(a, b) + (leftover(a, b) != 0)",
    "ceildivu": "a / b + (a % b != 0)",
    "mod": "(uint64_t)a - floor_quotient(a, b) * (uint64_t)b",
    "and": "a & b", "or": "a | b", "xor": "a ^ b",
    "shl": "b < {w} ? a << b : 0", "lshr": "b < {w} ? a >> b : 0", "ashr": "shifted_right(a, b)",
    "min": "a < b ? a : b", "max": "a < b ? b : a",
    "minu": "a < b ? a : b", "maxu": "a < b ? b : a",
    "fmin": "picks_first(a, b, 1, 1) ? a : b", "fmax": "picks_first(a, b, 0, 1) ? a : b",
    "fminnum": "picks_first(a, b, 1, 0) ? a : b", "fmaxnum": "picks_first(a, b, 0, 0) ? a : b",
    **{f"icmp_{name}": f"a {_RELATIONS[name[-2:]]} b" for name in INTEGER_PREDICATES},
    **{f"fcmp_{name}": _float_compare(name) for name in FLOAT_PREDICATES},
    "fadd": "a + b", "fsub": "a - b", "fneg": "-a", "fmul": "a * b", "fdiv": "a / b",
    "fmul_fadd": "({t})(a * b) + c", "fadd_fadd": "({t})(a + b) + c", "rsqrt": "1 / sqrt{f}(a)",
    **dict.fromkeys(("sext", "zext", "trunc", "bitcast", "fpext", "fptrunc"), "a"),
    "sitofp": "a", "uitofp": "a",
    "fptosi": "saturated_signed(a, {r})", "fptoui": "saturated_unsigned(a, {r})",
    "fpowi": "real_power(a, b, {w})", "ipowi": "integer_power(a, b)",
    "ctpop": "count_ones(a)", "ctlz": "{w} - bit_length(a)",
    "cttz": "a ? bit_length(a & (0 - a)) - 1 : {w}",
    **{
        name: f"{_LIBRARY_NAMES.get(name, name)}{{f}}({', '.join('abc'[: OPS[name].arity])})"
        for name in _LIBRARY_OPS
    },
}
"""The C for each op. `a`, `b` and `c` are its operands, of the kinds that its shape gives.

`{w}` is the first one's width, `{t}` its type, and `{f}` the C library's suffix for it. `{r}` is
the result's width.
"""
# fmt: on


def function_name(opcode: str, operands: Sequence[str], result: str) -> str:
    return "_".join(["op", opcode, *dict.fromkeys((*operands, result))])


def functions(opcode: str, operands: Sequence[str], result: str) -> dict[str, str]:
    """The op's function by its name, after those that it calls.

    An op that divides also takes the device, which it tells of a zero divisor.
    """
    found: dict[str, str] = {}
    lines: list[str] = []

    def call(step: Step, given: list[str]) -> str:
        found.update(functions(step.opcode, step.types, step.type))
        name, callee = f"step{len(lines)}", function_name(step.opcode, step.types, step.type)
        lines.append(f"const {c_type(step.type)} {name} = {callee}({', '.join(given)});")
        return name

    if steps := steps_of(opcode, operands, result):
        lines.append(f"return {follow(steps, 'xyz'[: len(operands)], literal, call)};")
    elif opcode in ("fpext", "fptrunc") and HALF_FLOATS & {*operands, result}:
        lines.append(f"return {result}_of_{operands[0]}(x);")
    else:
        lines = _body(opcode, operands, result)
    parameters = ["neura_device *device"] if OPS[opcode].divides else []
    parameters += [f"{c_type(type)} {name}" for type, name in zip(operands, "xyz")]
    name = function_name(opcode, operands, result)
    head = f"static inline {c_type(result)} {name}({', '.join(parameters)}) {{"
    return found | {name: "\n".join([head, *(f"  {line}" for line in lines), "}"])}


def _body(opcode: str, operands: Sequence[str], result: str) -> list[str]:
    op, first = OPS[opcode], operands[0]
    lines = []
    for kind, type, name, given in zip(op.shape.lower(), operands, "abc", "xyz"):
        if kind == "f":
            lines.append(f"const {c_type(type)} {name} = {given};")
        elif kind == "s":
            lines.append(f"const int64_t {name} = {signed(type, given)};")
        else:
            lines.append(f"const uint64_t {name} = {to_word(type, given)};")
    if op.divides:
        lines.append("if (b == 0) return neura_fail(device, NEURA_DIVISION_BY_ZERO), 0;")
    suffix = "f" if first == "f32" else ""
    value = EXPRESSIONS[opcode].format(w=WIDTH[first], r=WIDTH[result], t=c_type(first), f=suffix)
    if value.isdigit():
        lines.append("(void)a, (void)b;")
    if is_float(result) and op.shape[-1] in "fF":
        lines.append(f"return ({c_type(result)})({value});")
    else:
        lines.append(f"return {from_word(result, f'(uint64_t)({value})')};")
    return lines
