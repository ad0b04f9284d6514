"""The machine's meaning for what LLVM leaves undefined, as functions on scalars and vectors.

They repeat what the operation table says, and import none of it, so that they check it too.
"""

import re

from neura.witness.text import Function

SHIFTS = ("shl", "lshr", "ashr")
DIVISIONS = ("sdiv", "srem", "udiv", "urem")


def _lanes(type: str) -> tuple[int, str]:
    """A scalar has none."""
    found = re.fullmatch(r"<(\d+) x (.*)>", type)
    return (int(found[1]), found[2]) if found else (0, type)


def _constant(type: str, value: int) -> str:
    lanes, element = _lanes(type)
    return f"splat ({element} {value})" if lanes else str(value)


def _flags(type: str) -> str:
    lanes, _ = _lanes(type)
    return f"<{lanes} x i1>" if lanes else "i1"


def suffix(type: str) -> str:
    """A type as the names of intrinsics spell it."""
    lanes, element = _lanes(type)
    floats = {"half": "f16", "bfloat": "bf16", "float": "f32", "double": "f64"}
    floats |= {"x86_fp80": "f80", "fp128": "f128"}
    return f"v{lanes}" * bool(lanes) + floats.get(element, element)


def binary(op: str, t: str, stop: str) -> Function:
    """A shift or a division of type `t`. `stop` is the instruction for a divisor of zero."""
    body = _shift(op, t) if op in SHIFTS else _division(op, t, stop)
    return Function(f"@witness.{op}.{suffix(t)}", t, [t, t]).with_body(f"{body}; ret {t} %r")


def _shift(op: str, t: str) -> str:
    """A count of the width or more shifts every bit out."""
    last = _constant(t, int(_lanes(t)[1][1:]) - 1)
    beyond = "%moved" if op == "ashr" else "zeroinitializer"
    return (
        f"%fits = icmp ule {t} %a1, {last}; "
        f"%count = select {_flags(t)} %fits, {t} %a1, {t} {last}; "
        f"%moved = {op} {t} %a0, %count; %r = select {_flags(t)} %fits, {t} %moved, {t} {beyond}"
    )


def _division(op: str, t: str, stop: str) -> str:
    """The least integer over -1 wraps."""
    flags, mask = _flags(t), f"i{_lanes(t)[0] or 1}"
    guard = (
        f"%zeros = icmp eq {t} %a1, zeroinitializer; %mask = bitcast {flags} %zeros to {mask}; "
        f"%fine = icmp eq {mask} %mask, 0; br i1 %fine, label %divide, label %stop; "
        f"stop:; {stop}; unreachable; divide:; "
    )
    if op in ("udiv", "urem"):
        return f"{guard}%r = {op} {t} %a0, %a1"
    return (
        f"{guard}%minus = icmp eq {t} %a1, {_constant(t, -1)}; %negated = sub {t} zeroinitializer, "
        f"%a0; %x = select {flags} %minus, {t} %negated, {t} %a0; "
        f"%y = select {flags} %minus, {t} {_constant(t, 1)}, {t} %a1; %r = {op} {t} %x, %y"
    )


def unfused(t: str) -> str:
    return f"%product = fmul {t} %a0, %a1; %r = fadd {t} %product, %a2; ret {t} %r"


def extreme(which: str, t: str) -> str:
    """`min` or `max`, where a NaN loses to a number and -0.0 is below 0.0."""
    return f"{_extreme(which, t, '%a0', '%a1', '%r')}; ret {t} %r"


def _extreme(which: str, t: str, a: str, b: str, r: str) -> str:
    return (
        f"{r}.p = fcmp uno {t} {a}, {a}; {r}.a = select {_flags(t)} {r}.p, {t} {b}, {t} {a}; "
        f"{r}.q = fcmp uno {t} {b}, {b}; {r}.b = select {_flags(t)} {r}.q, {t} {a}, {t} {b}; "
        f"{r} = call {t} @llvm.{which}imum.{suffix(t)}({t} {r}.a, {t} {r}.b)"
    )


def extreme_lane(which: str, vector: str) -> str:
    lanes, t = _lanes(vector)
    lines = [f"%r0 = extractelement {vector} %a0, i32 0"]
    for n in range(1, lanes):
        lines.append(f"%lane{n} = extractelement {vector} %a0, i32 {n}")
        lines.append(_extreme(which, t, f"%r{n - 1}", f"%lane{n}", f"%r{n}"))
    return "; ".join([*lines, f"ret {t} %r{lanes - 1}"])


def power(t: str, integer: str) -> str:
    """`llvm.powi`, whose routine is the compiler's and may not be in this process."""
    lanes, element = _lanes(t)
    one = f"splat ({element} 1.0)" if lanes else "1.0"
    return (
        f"start:; %count = call {integer} @llvm.abs.{integer}({integer} %a1, i1 false); "
        f"br label %loop; loop:; %n = phi {integer} [%count, %start], [%half, %loop]; "
        f"%base = phi {t} [%a0, %start], [%square, %loop]; "
        f"%sofar = phi {t} [{one}, %start], [%next, %loop]; %odd = trunc {integer} %n to i1; "
        f"%times = fmul {t} %sofar, %base; %next = select i1 %odd, {t} %times, {t} %sofar; "
        f"%square = fmul {t} %base, %base; %half = lshr {integer} %n, 1; "
        f"%done = icmp eq {integer} %half, 0; br i1 %done, label %end, label %loop; end:; "
        f"%inverse = fdiv {t} {one}, %next; %below = icmp slt {integer} %a1, 0; "
        f"%r = select i1 %below, {t} %inverse, {t} %next; ret {t} %r"
    )
