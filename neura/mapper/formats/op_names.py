"""The units behind the op names of LLVM, MLIR and other CGRA tools."""

from neura.arch.units import BASIC_UNITS, FUNCTION_UNITS

_SPELLINGS = {
    "add": "sub addi subi abs absi neg inc dec add_full add_half add_quart gepadd phiadd",
    "mul": "muli mult multiply mulh mulhu mulsi_extended mului_extended "
    + " ".join(
        f"mul{sign}_{width}_{half}"
        for sign in "su"
        for width in ("full", "half", "quart")
        for half in ("lo", "hi")
    ),
    "div": "sdiv udiv rem srem urem mod divsi divui remsi remui divide divu remu "
    "floordivsi ceildivsi ceildivui",
    "logic": "and or xor not andi ori xori ctrlbror maskand orzero predand xornot",
    "shift": "shl shr lshr ashr shra shrl shli shrsi shrui ls rs ars sl sr sll srl sra asr lsl lsr "
    "fshl fshr gepleftshift",
    "cmp": "icmp fcmp cmpi cmpf clt cgt eq ne lt le gt ge slt sle sgt sge ult ule ugt uge "
    "oeq olt ole ogt oge ueq une min max smin smax umin umax minu maxu minsi maxsi minui maxui "
    "fmin fmax minf maxf minnum maxnum minnumf maxnumf fminnum fmaxnum minimum maximum "
    "minimumf maximumf cmpbr icmpbr fcmpbr",
    "sel": "select mux cmerge selectphi trigmerge",
    "type_conv": "cast sext zext trunc fpext fptrunc sitofp uitofp fptosi fptoui bitcast ptrtoint "
    "inttoptr extsi extui trunci extf truncf index_cast index_castui fp2int int2fp",
    "fadd": "fsub fneg fabs addf subf negf absf phifadd",
    "fmul": "mulf",
    "fdiv": "frem fmod divf remf",
    "fmul_fadd": "fmuladd fmulfadd fmulfsub",
    "fadd_fadd": "faddfadd",
    "sqrt": "fsqrt rsqrt",
    "powf": "pow",
    "fpowi": "powi",
    "trunc": "ftrunc math.trunc intr.trunc trunc.f32 trunc.f64",
    "mem": "load store ld st loadb loadh storeb storeh oload oloadb oloadh ostore ostoreb ostoreh "
    "lod outloopload outloopstore loadstart storestart",
    "mem_indexed": "load_indexed store_indexed",
    "return": "ret exit",
    None: "phi const constant movc mov nop cat freeze input output input_pred output_pred "
    "br branch switch getelementptr gep loopstart loopexit",
}

C_FUNCTIONS = (*FUNCTION_UNITS, "abs", "fabs", "fmin", "fmax", "fmod", "pow", "rsqrt")
"""The functions that are one op. Each has a twin for `float`, whose name ends in f."""

_UNIT_OF: dict[str, str | None] = {unit: unit for unit in BASIC_UNITS + FUNCTION_UNITS} | {
    name: unit for unit, names in _SPELLINGS.items() for name in names.split()
}

UNIT_OF = {f"{name}f": _UNIT_OF[name] for name in C_FUNCTIONS} | _UNIT_OF
"""The unit for each name, in lower case. None is any tile."""
