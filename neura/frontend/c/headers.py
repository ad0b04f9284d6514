"""The standard headers, as x86-64 Linux has them. The system's own are never read.

They hold types and macros only: a library function is known by its name where it is called.
"""

from collections.abc import Mapping


def _macros(values: Mapping[str, object]) -> str:
    return "".join(f"#define {name} {value}\n" for name, value in values.items())


def _limits(name: str, bits: int) -> str:
    most, long = (1 << bits - 1) - 1, "L" if bits == 64 else ""
    unsigned = "U" if bits >= 32 else ""
    return _macros(
        {
            f"{name}_MAX": f"{most}{long}",
            f"{name}_MIN": f"(-{most}{long} - 1)",
            f"U{name}_MAX": f"{2 * most + 1}{unsigned}{long}",
        }
    )


def _sized(bits: int, type: str) -> str:
    names = {"": type, "_least": type, "_fast": type if bits == 8 else "long"}
    text = "".join(
        f"typedef signed {base} int{kind}{bits}_t; typedef unsigned {base} uint{kind}{bits}_t;\n"
        for kind, base in names.items()
    )
    signed, unsigned = {32: ("", "##U"), 64: ("##L", "##UL")}.get(bits, ("", ""))
    constants = {f"INT{bits}_C(x)": f"x{signed}", f"UINT{bits}_C(x)": f"x{unsigned}"}
    return text + _limits(f"INT{bits}", bits) + _macros(constants)


PREDEFINED = {
    "__STDC__": "1",
    "__STDC_VERSION__": "201710L",
    "__NEURA__": "1",
    "__restrict": "restrict",
    "__restrict__": "restrict",
    "__inline": "inline",
    "__inline__": "inline",
    "__const": "const",
    "__signed__": "signed",
    "__volatile__": "volatile",
    "__extension__": "",
    "__builtin_expect(x,y)": "((long)(x))",
}

_STDDEF = "#include <stddef.h>\n"
_EMPTY = (
    "complex ctype errno fcntl fenv locale malloc memory omp sched setjmp signal strings "
    "sys/resource sys/stat wchar"
)

HEADERS = {
    **{f"{name}.h": _STDDEF for name in _EMPTY.split()},
    "stddef.h": "typedef unsigned long size_t; typedef long ptrdiff_t; typedef int wchar_t;\n"
    "#define NULL ((void *)0)\n",
    "string.h": _STDDEF,
    "sys/types.h": _STDDEF + "typedef long ssize_t, off_t, time_t, clock_t;\n",
    **dict.fromkeys(("time.h", "sys/time.h", "unistd.h"), "#include <sys/types.h>\n"),
    "stdarg.h": "typedef struct __va_list va_list;\n",
    "stdio.h": _STDDEF + "typedef struct __file FILE;\n#define EOF (-1)\n",
    "stdlib.h": _STDDEF + _macros({"EXIT_SUCCESS": 0, "EXIT_FAILURE": 1, "RAND_MAX": 2147483647}),
    "stdbool.h": _macros({"bool": "_Bool", "true": 1, "false": 0}),
    "assert.h": _macros({"assert(...)": "((void)0)", "static_assert": "_Static_assert"}),
    "inttypes.h": "#include <stdint.h>\n",
    "stdint.h": "".join(map(_sized, (8, 16, 32, 64), ("char", "short", "int", "long")))
    + "typedef long intptr_t, intmax_t; typedef unsigned long uintptr_t, uintmax_t;\n"
    + "#define SIZE_MAX UINT64_MAX\n",
    "limits.h": "".join(map(_limits, ("CHAR", "SHRT", "INT", "LONG", "LLONG"), (8, 16, 32, 64, 64)))
    + _macros({"CHAR_BIT": 8, "SCHAR_MIN": "(-128)", "SCHAR_MAX": 127}),
    "float.h": _macros(
        {
            "FLT_RADIX": 2,
            "FLT_MANT_DIG": 24,
            "FLT_DIG": 6,
            "FLT_MAX": "0x1.fffffep127f",
            "FLT_MIN": "0x1p-126f",
            "FLT_EPSILON": "0x1p-23f",
            "DBL_MANT_DIG": 53,
            "DBL_DIG": 15,
            "DBL_MAX": "0x1.fffffffffffffp1023",
            "DBL_MIN": "0x1p-1022",
            "DBL_EPSILON": "0x1p-52",
        }
    ),
    "math.h": "typedef float float_t; typedef double double_t;\n"
    + _macros(
        {
            "INFINITY": "1e999f",
            "HUGE_VALF": "1e999f",
            "HUGE_VAL": "1e999",
            "NAN": "__builtin_fabsf(0.0f / 0.0f)",
            "M_E": "2.7182818284590452354",
            "M_LOG2E": "1.4426950408889634074",
            "M_LOG10E": "0.43429448190325182765",
            "M_LN2": "0.69314718055994530942",
            "M_LN10": "2.30258509299404568402",
            "M_PI": "3.14159265358979323846",
            "M_PI_2": "1.57079632679489661923",
            "M_PI_4": "0.78539816339744830962",
            "M_1_PI": "0.31830988618379067154",
            "M_2_PI": "0.63661977236758134308",
            "M_2_SQRTPI": "1.12837916709551257390",
            "M_SQRT2": "1.41421356237309504880",
            "M_SQRT1_2": "0.70710678118654752440",
        }
    ),
}
