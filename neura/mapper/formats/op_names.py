"""The units behind the op names of LLVM, MLIR and other CGRA tools."""

import re

from neura.arch.units import BASIC_UNITS, FUNCTION_UNITS

_SPELLINGS = {
    "add": "sub addi subi abs absi neg inc dec",
    "mul": "muli mult multiply",
    "div": "sdiv udiv rem srem urem mod divsi divui remsi remui divide",
    "logic": "and or xor not andi ori xori",
    "shift": "shl shr lshr ashr shra shrl shli shrsi shrui ls rs ars",
    "cmp": "icmp fcmp cmpi cmpf clt cgt min max smin smax umin umax minsi maxsi minui maxui "
    "minimumf maximumf",
    "sel": "select mux cmerge",
    "type_conv": "cast sext zext trunc fpext fptrunc sitofp uitofp fptosi fptoui bitcast "
    "extsi extui trunci extf truncf index_cast",
    "fadd": "fsub fneg fabs addf subf negf absf",
    "fmul": "mulf",
    "fdiv": "frem divf remf",
    "mem": "load store ld st loadb loadh storeb storeh oload oloadb oloadh ostore ostoreb ostoreh",
    "mem_indexed": "load_indexed store_indexed",
    "return": "ret exit",
    None: "phi const constant movc mov nop input output br branch getelementptr gep "
    "loopstart loopexit",
}

UNIT_OF: dict[str, str | None] = {unit: unit for unit in BASIC_UNITS + FUNCTION_UNITS} | {
    name: unit for unit, names in _SPELLINGS.items() for name in names.split()
}
"""None is any tile."""


def op_in(text: str) -> str | None:
    """The first known op in text such as `add5`, `(3) fmul`, `Node7load` or `arith.addi`."""
    for word in re.findall(r"\w+", re.sub(r"\\[nlr]", " ", text).lower()):
        for part in (word, word.rstrip("0123456789_"), *re.findall("[a-z]+", word)):
            if part in UNIT_OF:
                return str(part)
    return None
