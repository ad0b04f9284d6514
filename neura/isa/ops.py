"""The operation table: each op's unit, operands and meaning.

Where MLIR leaves a result undefined, the table picks one, so that an op whose result is not wanted
can still run. Only a division by zero faults.
"""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace

from neura.isa import meanings as m
from neura.isa.half_floats import Step, follow, steps_of
from neura.isa.types import WIDTH, is_float, real, signed, to_word

ANY_TILE = "any"
"""The unit of an op that only copies a value."""

FUSED = "fused_"
"""With a unit's name, the opcode of a fused op that the architecture file declares."""

_RESULT_WIDTH: dict[str, Callable[[int, int], bool]] = {
    **dict.fromkeys(("sext", "zext", "fpext"), operator.gt),
    **dict.fromkeys(("trunc", "fptrunc"), operator.lt),
    "bitcast": operator.eq,
}
"""How the width of a cast's result must compare with that of its operand."""


@dataclass(frozen=True, slots=True)
class Entry:
    """What the compiler may know of an opcode, short of its meaning.

    `unit` is None if no tile can run it in one step.
    """

    name: str
    unit: str | None
    _: KW_ONLY
    commutes: bool = False
    """Whether a rewrite may swap its two operands. That changes at most which NaN it gives."""
    divides: bool = False
    loads: bool = False
    stores: bool = False
    indexed: bool = False
    """Whether it takes subscripts, and works out the address from them itself."""
    integer_predicate: str | None = None
    float_predicate: str | None = None

    @property
    def accesses(self) -> bool:
        """Whether it loads or stores."""
        return self.loads or self.stores

    @property
    def compares(self) -> bool:
        return self.integer_predicate is not None or self.float_predicate is not None

    @property
    def short_name(self) -> str:
        """Its name in messages and drawings, which do not say how an access finds its address."""
        return "load" if self.loads else "store" if self.stores else self.name.removeprefix(FUSED)


@dataclass(frozen=True, slots=True)
class Op(Entry):
    """The entry of an op that computes a value from values.

    `mlir` is the op that it stands for.

    `shape` has a letter for each operand and, after `>`, the result: `s` a signed integer, `u` an
    unsigned one, `f` a float, `x` any of them, all of one type; in capitals, of a type of its own;
    and `b` an i1.

    `python` takes the widths of the first operand and of the result, then the operands.

    `llvm` is instructions split by `;`, whose results are `{0}`, `{1}`...; the last is the op's.
    The operands are `{a}`, `{b}` and `{c}`. `{t}` is the first one's type, `{u}` the last one's and
    `{r}` the result's; `{s}` and `{q}` are `{t}` and `{r}` as intrinsics spell them, `{w}` is the
    width of `{t}`, `{m}` is one less, and `{f}` is the C library's suffix for it. `needs` goes at
    the top of the module.

    On `f16` and `bf16`, `half_floats` says what it means in terms of other ops.
    """

    mlir: str | None
    shape: str
    python: Callable[..., float]
    llvm: str
    needs: str = ""
    exact: bool = True
    """False if C libraries differ on it. Such an op is never folded."""

    @property
    def arity(self) -> int:
        return len(self.shape) - 2

    def accepts(self, operands: Sequence[str], result: str) -> bool:
        """Whether the op exists for these types."""
        types = (*operands, result)
        letters = self.shape.replace(">", "")
        if len(types) != len(letters) or not all(type in WIDTH for type in types):
            return False
        if len({type for letter, type in zip(letters, types) if letter in "sufx"}) > 1:
            return False
        relation = _RESULT_WIDTH.get(self.name)
        if relation and not relation(WIDTH[result], WIDTH[operands[0]]):
            return False
        return all(
            type == "i1" if letter == "b" else is_float(type) == (letter == "f")
            for letter, type in zip(letters.lower(), types)
            if letter != "x"
        )

    def evaluate(self, operands: Sequence[str], result: str, words: Sequence[int]) -> int:
        """The result's word. A zero divisor raises ZeroDivisionError."""
        if steps := steps_of(self.name, operands, result):
            return follow(steps, words, lambda constant: constant.word, _evaluate)
        values = [
            signed(type, word) if letter == "s" else real(type, word) if letter == "f" else word
            for letter, type, word in zip(self.shape.lower(), operands, words)
        ]
        value = self.python(WIDTH[operands[0]], WIDTH[result], *values)
        return int(value) if self.shape[-1] in "xX" else to_word(result, value)


def _evaluate(step: Step, words: list[int]) -> int:
    return OPS[step.opcode].evaluate(step.types, step.type, words)


def _plain(function: Callable[..., float]) -> Callable[..., float]:
    return lambda w, r, *operands: function(*operands)


def _binary(
    name: str,
    unit: str,
    mlir: str,
    kind: str,
    python: Callable[..., float],
    llvm: str,
    *,
    commutes: bool = False,
) -> Op:
    text = (
        f"call {{t}} {llvm}.{{s}}({{t}} {{a}}, {{t}} {{b}})"
        if llvm.startswith("@")
        else f"{llvm} {{t}} {{a}}, {{b}}"
    )
    return Op(name, unit, mlir, f"{kind}{kind}>{kind}", _plain(python), text, commutes=commutes)


def _shift(name: str, mlir: str, kind: str, python: Callable[..., float], llvm: str) -> Op:
    # A count of the width or more shifts every bit out.
    beyond = "ashr {t} {a}, {m}" if kind == "s" else "and {t} {a}, 0"
    text = (
        f"icmp ule {{t}} {{b}}, {{m}}; {llvm} {{t}} {{a}}, {{b}}; {beyond}; "
        "select i1 {0}, {t} {1}, {t} {2}"
    )
    return Op(name, "shift", mlir, f"{kind}u>{kind}", lambda w, r, a, b: python(a, min(b, w)), text)


# The processor traps on the least integer over -1. We divide by 1 instead, and negate.
_SIGNED_DIVISION = (
    "icmp eq {t} {b}, -1; select i1 {0}, {t} 1, {t} {b}; sdiv {t} {a}, {1}; srem {t} {a}, {1}; "
    "sub {t} 0, {a}; select i1 {0}, {t} {4}, {t} {2}"
)
_ROUNDED_DIVISION = (
    _SIGNED_DIVISION + "; icmp ne {t} {3}, 0; xor {t} {a}, {b}; icmp SIGNS {t} {7}, 0; "
    "and i1 {6}, {8}; select i1 {9}, {t} STEP, {t} 0; add {t} {5}, {10}"
)


def _division(
    name: str,
    unit: str | None,
    mlir: str | None,
    kind: str,
    python: Callable[..., float],
    llvm: str,
) -> Op:
    return Op(name, unit, mlir, f"{kind}{kind}>{kind}", _plain(python), llvm, divides=True)


def _high_product(name: str, kind: str, extend: str) -> Op:
    return Op(
        name, None, None, f"{kind}{kind}>{kind}", lambda w, r, a, b: a * b >> w,
        f"{extend} {{t}} {{a}} to i128; {extend} {{t}} {{b}} to i128; mul i128 {{0}}, {{1}}; "
        "lshr i128 {2}, {w}; trunc i128 {3} to {t}",
    )  # fmt: skip


def _extreme(name: str, mlir: str, pick: Callable[..., float], keep_nan: bool) -> Op:
    first, second = ("{a}", "{b}") if keep_nan else ("{1}", "{3}")
    llvm = f"call {{t}} @llvm.{pick.__name__}imum.{{s}}({{t}} {first}, {{t}} {second})"
    if not keep_nan:
        llvm = (
            "fcmp uno {t} {a}, {a}; select i1 {0}, {t} {b}, {t} {a}; "
            "fcmp uno {t} {b}, {b}; select i1 {2}, {t} {a}, {t} {b}; " + llvm
        )
    return Op(
        name, "cmp", mlir, "ff>f", lambda w, r, a, b: m.extreme(pick, a, b, keep_nan=keep_nan), llvm
    )


_RELATIONS = {
    "eq": operator.eq, "ne": operator.ne, "lt": operator.lt,
    "le": operator.le, "gt": operator.gt, "ge": operator.ge,
}  # fmt: skip

# In the order of MLIR's enumerations.
INTEGER_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
FLOAT_PREDICATES = (
    *("false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord"),
    *("ueq", "ugt", "uge", "ult", "ule", "une", "uno", "true"),
)


def _icmp(predicate: str) -> Op:
    shape = "ss>b" if predicate[0] == "s" else "uu>b"
    llvm = f"icmp {predicate} {{t}} {{a}}, {{b}}"
    python = _plain(_RELATIONS[predicate[-2:]])
    return Op(f"icmp_{predicate}", "cmp", None, shape, python, llvm, integer_predicate=predicate)


def _fcmp(predicate: str) -> Op:
    def python(w: int, r: int, a: float, b: float) -> bool:
        if predicate in ("true", "false"):
            return predicate == "true"
        if math.isnan(a) or math.isnan(b):
            return predicate[0] == "u"
        if predicate in ("ord", "uno"):
            return predicate == "ord"
        return bool(_RELATIONS[predicate[1:]](a, b))

    llvm = f"fcmp {predicate} {{t}} {{a}}, {{b}}"
    return Op(f"fcmp_{predicate}", "cmp", None, "ff>b", python, llvm, float_predicate=predicate)


def _cast(name: str, mlir: str | None, shape: str, python: Callable[..., float] | None) -> Op:
    llvm = f"{name} {{t}} {{a}} to {{r}}"
    if name in ("fptosi", "fptoui"):
        llvm = f"call {{r}} @llvm.{name}.sat.{{q}}.{{s}}({{t}} {{a}})"
    return Op(name, "type_conv", mlir, shape, python or (lambda w, r, a: a), llvm)


def _function(name: str, arity: int = 1, c_name: str = "", exact: bool = False) -> Op:
    c_name = c_name or name
    operands = ", ".join(f"{{t}} {{{letter}}}" for letter in "abc"[:arity])
    return Op(
        "ftrunc" if name == "trunc" else name, name, f"math.{name}", "f" * arity + ">f",
        lambda w, r, *values: m.libm(c_name, w, *values),
        f"call {{t}} @{c_name}{{f}}({operands})",
        f"declare {{t}} @{c_name}{{f}}({', '.join(['{t}'] * arity)})",
        exact=exact,
    )  # fmt: skip


def _power(name: str, shape: str, python: Callable[[float, int, int], float]) -> Op:
    llvm = (
        f"sext {{u}} {{b}} to i128; trunc i128 {{0}} to i64; "
        f"call {{t}} @{name}.{{t}}({{t}} {{a}}, i64 {{1}})"
    )
    meaning = m.POWER_FUNCTIONS[name]
    return Op(name, name, f"math.{name}", shape, lambda w, r, a, b: python(a, b, w), llvm, meaning)


def _rounded(width: int, value: float) -> float:
    return real(f"f{width}", to_word(f"f{width}", value))


# fmt: off
_TABLE = (
    Op("mov", ANY_TILE, None, "x>x", _plain(int), "bitcast {t} {a} to {t}"),
    Op("sel", "sel", "arith.select", "bxx>x", lambda w, r, c, a, b: a if c else b,
       "select i1 {a}, {r} {b}, {r} {c}"),

    _binary("add", "add", "arith.addi", "u", operator.add, "add", commutes=True),
    _binary("sub", "add", "arith.subi", "u", operator.sub, "sub"),
    Op("abs", "add", "math.absi", "s>s", _plain(abs), "call {t} @llvm.abs.{s}({t} {a}, i1 false)"),
    _binary("mul", "mul", "arith.muli", "u", operator.mul, "mul", commutes=True),
    _high_product("mulh", "s", "sext"),
    _high_product("mulhu", "u", "zext"),
    Op("carry", None, None, "uu>b", lambda w, r, a, b: a + b >> w,
       "add {t} {a}, {b}; icmp ult {t} {0}, {a}"),
    _division("div", "div", "arith.divsi", "s", m.quotient, _SIGNED_DIVISION),
    _division("rem", "div", "arith.remsi", "s", lambda a, b: a - b * m.quotient(a, b),
              _SIGNED_DIVISION + "; add {t} {3}, 0"),
    _division("divu", "div", "arith.divui", "u", operator.floordiv, "udiv {t} {a}, {b}"),
    _division("remu", "div", "arith.remui", "u", operator.mod, "urem {t} {a}, {b}"),
    _division("floordiv", None, "arith.floordivsi", "s", operator.floordiv,
              _ROUNDED_DIVISION.replace("SIGNS", "slt").replace("STEP", "-1")),
    _division("ceildiv", None, "arith.ceildivsi", "s", lambda a, b: -(-a // b),
              _ROUNDED_DIVISION.replace("SIGNS", "sge").replace("STEP", "1")),
    _division("ceildivu", None, "arith.ceildivui", "u", lambda a, b: -(-a // b),
              "udiv {t} {a}, {b}; urem {t} {a}, {b}; icmp ne {t} {1}, 0; "
              "select i1 {2}, {t} 1, {t} 0; add {t} {0}, {3}"),
    _division("mod", None, None, "s", operator.mod,
              _ROUNDED_DIVISION.replace("SIGNS", "slt").replace("STEP", "-1")
              + "; mul {t} {11}, {b}; sub {t} {a}, {12}"),

    _binary("and", "logic", "arith.andi", "u", operator.and_, "and", commutes=True),
    _binary("or", "logic", "arith.ori", "u", operator.or_, "or", commutes=True),
    _binary("xor", "logic", "arith.xori", "u", operator.xor, "xor", commutes=True),
    _shift("shl", "arith.shli", "u", operator.lshift, "shl"),
    _shift("lshr", "arith.shrui", "u", operator.rshift, "lshr"),
    _shift("ashr", "arith.shrsi", "s", operator.rshift, "ashr"),

    _binary("min", "cmp", "arith.minsi", "s", min, "@llvm.smin", commutes=True),
    _binary("max", "cmp", "arith.maxsi", "s", max, "@llvm.smax", commutes=True),
    _binary("minu", "cmp", "arith.minui", "u", min, "@llvm.umin", commutes=True),
    _binary("maxu", "cmp", "arith.maxui", "u", max, "@llvm.umax", commutes=True),
    _extreme("fmin", "arith.minimumf", min, keep_nan=True),
    _extreme("fmax", "arith.maximumf", max, keep_nan=True),
    _extreme("fminnum", "arith.minnumf", min, keep_nan=False),
    _extreme("fmaxnum", "arith.maxnumf", max, keep_nan=False),
    *map(_icmp, INTEGER_PREDICATES),
    *map(_fcmp, FLOAT_PREDICATES),

    _binary("fadd", "fadd", "arith.addf", "f", operator.add, "fadd", commutes=True),
    _binary("fsub", "fadd", "arith.subf", "f", operator.sub, "fsub"),
    Op("fneg", "fadd", "arith.negf", "f>f", _plain(operator.neg), "fneg {t} {a}"),
    Op("fabs", "fadd", "math.absf", "f>f", _plain(abs), "call {t} @llvm.fabs.{s}({t} {a})"),
    _binary("fmul", "fmul", "arith.mulf", "f", operator.mul, "fmul", commutes=True),
    _binary("fdiv", "fdiv", "arith.divf", "f", m.divide, "fdiv"),
    Op("frem", "fdiv", "arith.remf", "ff>f", lambda w, r, a, b: m.libm("fmod", w, a, b),
       "frem {t} {a}, {b}"),
    Op("fmul_fadd", "fmul_fadd", None, "fff>f", lambda w, r, a, b, c: _rounded(w, a * b) + c,
       "fmul {t} {a}, {b}; fadd {t} {0}, {c}"),
    Op("fadd_fadd", "fadd_fadd", None, "fff>f", lambda w, r, a, b, c: _rounded(w, a + b) + c,
       "fadd {t} {a}, {b}; fadd {t} {0}, {c}"),

    _cast("sext", "arith.extsi", "S>S", None),
    _cast("zext", "arith.extui", "U>U", None),
    _cast("trunc", "arith.trunci", "U>U", None),
    _cast("bitcast", "arith.bitcast", "X>X", None),
    _cast("fpext", "arith.extf", "F>F", None),
    _cast("fptrunc", "arith.truncf", "F>F", None),
    _cast("sitofp", "arith.sitofp", "S>F", lambda w, r, a: m.to_real(a, r)),
    _cast("uitofp", "arith.uitofp", "U>F", lambda w, r, a: m.to_real(a, r)),
    _cast("fptosi", "arith.fptosi", "F>S",
          lambda w, r, a: m.saturate(a, -(1 << r - 1), (1 << r - 1) - 1)),
    _cast("fptoui", "arith.fptoui", "F>U", lambda w, r, a: m.saturate(a, 0, (1 << r) - 1)),

    Op("sqrt", "sqrt", "math.sqrt", "f>f", lambda w, r, a: m.libm("sqrt", w, a),
       "call {t} @llvm.sqrt.{s}({t} {a})"),
    Op("rsqrt", None, "math.rsqrt", "f>f", lambda w, r, a: m.divide(1.0, m.libm("sqrt", w, a)),
       "call {t} @llvm.sqrt.{s}({t} {a}); fdiv {t} 1.0, {0}"),
    *map(_function, ("cbrt", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "erf")),
    replace(_function("erfc"), unit=None),
    *map(_function, ("sin", "cos", "tan", "asin", "acos", "atan")),
    *map(_function, ("sinh", "cosh", "tanh", "asinh", "acosh", "atanh")),
    *(_function(name, exact=True) for name in ("floor", "ceil", "trunc", "round")),
    _function("roundeven", c_name="rint", exact=True),
    _function("copysign", 2, exact=True),
    _function("fma", 3, exact=True),
    _function("atan2", 2),
    _function("powf", 2, c_name="pow"),
    _power("fpowi", "fS>f", m.real_power),
    _power("ipowi", "ss>s", lambda a, b, w: m.integer_power(int(a), b, w)),
    Op("ctpop", "ctpop", "math.ctpop", "u>u", _plain(int.bit_count),
       "call {t} @llvm.ctpop.{s}({t} {a})"),
    Op("ctlz", "ctlz", "math.ctlz", "u>u", lambda w, r, a: w - a.bit_length(),
       "call {t} @llvm.ctlz.{s}({t} {a}, i1 false)"),
    Op("cttz", "cttz", "math.cttz", "u>u", lambda w, r, a: (a & -a).bit_length() - 1 if a else w,
       "call {t} @llvm.cttz.{s}({t} {a}, i1 false)"),
)
# fmt: on

OPS = {op.name: op for op in _TABLE}

_SPECIAL = (
    Entry("counter", "counter"),
    Entry("exit", "return"),
    Entry("load", "mem", loads=True),
    Entry("store", "mem", stores=True),
    Entry("load_indexed", "mem_indexed", loads=True, indexed=True),
    Entry("store_indexed", "mem_indexed", stores=True, indexed=True),
    Entry("gep", "add"),
    # The host's own. The first three read a descriptor; `step` checks that a step is positive.
    Entry("size", None),
    Entry("stride", None),
    Entry("offset", None),
    Entry("step", None),
)


class _Entries(dict[str, Entry]):
    """A fused op's entry follows from its opcode. Its meaning is in the architecture."""

    def __missing__(self, opcode: str) -> Entry:
        if not opcode.startswith(FUSED):
            raise KeyError(opcode)
        return Entry(opcode, opcode.removeprefix(FUSED))


ENTRIES: dict[str, Entry] = _Entries({**OPS, **{entry.name: entry for entry in _SPECIAL}})
"""Every opcode's entry."""

SPECIAL_UNITS = {entry.name: entry.unit for entry in _SPECIAL if entry.unit is not None}
"""The array's ops that do more than compute a value. docs/machine.md gives their meanings."""


def unit_of(opcode: str) -> str | None:
    """The unit that a tile needs for an op of the array; None if any tile will do."""
    unit = ENTRIES[opcode].unit
    return None if unit == ANY_TILE else unit


def runs_on_array(opcode: str) -> bool:
    return opcode.startswith(FUSED) or (opcode in ENTRIES and ENTRIES[opcode].unit is not None)
