"""What a program finds in the place of the system's libraries. None of it does I/O."""

import re

from neura.witness import arithmetic
from neura.witness.text import Function, words

_MATH = """
acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp10 exp2 expm1
fabs fdim floor fma fmod frexp hypot ilogb ldexp lgamma llrint llround log log10 log1p log2 logb
lrint lround modf nan nearbyint nextafter pow remainder remquo rint round roundeven scalbln scalbn
sin sincos sinh sqrt tan tanh tgamma trunc cabs carg cexp clog cpow csqrt csin ccos __fpclassify
__isnan __isinf __finite __signbit isnan isinf finite
"""
_OTHERS = """
memchr memcmp memcpy memmove mempcpy memrchr memset bcmp bcopy bzero stpcpy stpncpy strcat strchr
strcmp strcpy strcspn strlen strncat strncmp strncpy strnlen strpbrk strrchr strspn strstr
strcasecmp strncasecmp isalnum isalpha isascii isblank iscntrl isdigit isgraph islower isprint
ispunct isspace isupper isxdigit tolower toupper toascii __ctype_b_loc __ctype_tolower_loc
__ctype_toupper_loc __errno_location abs labs llabs imaxabs div ldiv lldiv ffs ffsl ffsll __mulsc3
__muldc3 __divsc3 __divdc3
"""

PURE = frozenset(
    [name + kind for name in _MATH.split() for kind in ("", "f", "l")] + _OTHERS.split()
)
"""The functions that are the C library's own."""

STREAMS = frozenset(("stdin", "stdout", "stderr", "__stdinp", "__stdoutp", "__stderrp"))
"""Globals that may be read, to be passed to a function that only prints."""

FAILED_ASSERTION = re.compile(r"__assert_fail|__assert_rtn")

_IDLE = re.compile(
    rf"{FAILED_ASSERTION.pattern}|free|_Zd[la]Pv.*|atexit|__cxa_(thread_)?atexit|__cxa_guard_abort"
    r"|_ZNSt8ios_base4Init[CD]1Ev"
)
_ENDINGS = {
    re.compile(r"exit|_exit|_Exit|quick_exit"): "calls exit",
    re.compile(r"abort|_ZSt9terminatev|__cxa_pure_virtual"): "aborts",
    re.compile(r"__cxa_(re)?throw|__cxa_allocate_exception|_ZSt\d+__throw_.*"): "throws",
    re.compile(r"llvm\.(debug|ubsan)?trap"): "traps",
}
_OTHER_TARGET = re.compile(r"llvm\.(x86|aarch64|arm|riscv|ppc|loongarch|wasm|nvvm|amdgcn)\.")

ALLOCATOR = """
declare ptr @calloc(i64, i64)
@witness.allocated = global i64 0
; Zeros, with their size before them and slack after. Nothing is given back.
define ptr @witness.allocate(i64 %size, i64 %wanted) {
  %align = call i64 @llvm.umax.i64(i64 %wanted, i64 16)
  %room = call i64 @llvm.uadd.sat.i64(i64 %size, i64 %align)
  %whole = call i64 @llvm.uadd.sat.i64(i64 %room, i64 32)
  %before = load i64, ptr @witness.allocated
  %after = call i64 @llvm.uadd.sat.i64(i64 %before, i64 %whole)
  store i64 %after, ptr @witness.allocated
  %allowed = icmp ult i64 %after, 8589934592
  br i1 %allowed, label %ask, label %full
ask:
  %block = call ptr @calloc(i64 %whole, i64 1)
  %none = icmp eq ptr %block, null
  br i1 %none, label %full, label %place
place:
  %start = ptrtoint ptr %block to i64
  %past = urem i64 %start, %align
  %skip = sub i64 %align, %past
  %r = getelementptr i8, ptr %block, i64 %skip
  %header = getelementptr i64, ptr %r, i64 -1
  store i64 %size, ptr %header
  ret ptr %r
full:
  call void @witness.exhausted()
  unreachable
}
"""

_SIZE = "%size = call i64 @llvm.umul.fix.sat.i64(i64 %a0, i64 %a1, i32 0)"
_ALLOCATE = "%r = call ptr @witness.allocate(i64 {}, i64 {})"
_BODIES = {
    r"malloc|_Zn[wa]m(RKSt9nothrow_t)?": f"{_ALLOCATE.format('%a0', 16)}; ret ptr %r",
    r"_Zn[wa]mSt11align_val_t.*": f"{_ALLOCATE.format('%a0', '%a1')}; ret ptr %r",
    r"aligned_alloc|memalign": f"{_ALLOCATE.format('%a1', '%a0')}; ret ptr %r",
    r"calloc": f"{_SIZE}; {_ALLOCATE.format('%size', 16)}; ret ptr %r",
    r"posix_memalign": f"{_ALLOCATE.format('%a2', '%a1')}; store ptr %r, ptr %a0; ret i32 0",
    r"realloc": (
        f"{_ALLOCATE.format('%a1', 16)}; %new = icmp eq ptr %a0, null; "
        "br i1 %new, label %end, label %copy; copy:; %header = getelementptr i64, ptr %a0, i64 -1; "
        "%old = load i64, ptr %header; %kept = call i64 @llvm.umin.i64(i64 %old, i64 %a1); "
        "call void @llvm.memcpy.p0.p0.i64(ptr %r, ptr %a0, i64 %kept, i1 false); "
        "br label %end; end:; ret ptr %r"
    ),
    r"__cxa_guard_acquire": (
        "%done = load i8, ptr %a0; %first = icmp eq i8 %done, 0; %r = zext i1 %first to i32; "
        "ret i32 %r"
    ),
    r"__cxa_guard_release": "store i8 1, ptr %a0; ret void",
}
_PROTOTYPES = {
    "malloc": ("ptr", "i64"),
    "calloc": ("ptr", "i64", "i64"),
    "realloc": ("ptr", "ptr", "i64"),
}
"""Old programs call these without declaring their parameters."""


def ending(name: str) -> str | None:
    """What the program does by calling `name`, if that must end the run."""
    if _OTHER_TARGET.match(name):
        return f"calls {name}, which is a processor's own"
    return next((what for pattern, what in _ENDINGS.items() if pattern.fullmatch(name)), None)


def idle(function: Function) -> Function:
    """One that does nothing, and gives back its first pointer or zero."""
    result, types = words(function.result)[-1], function.types
    value = f"%a{types.index('ptr')}" if result == "ptr" and "ptr" in types else "zeroinitializer"
    return function.with_body("ret void" if result == "void" else f"ret {result} {value}")


def stand_in(name: str, function: Function) -> Function | None:
    """Our own definition of a function that the program only declares, if we have one."""
    if _IDLE.fullmatch(name):
        return idle(function)
    if name in _PROTOTYPES:
        result, *parameters = _PROTOTYPES[name]
        function = Function(function.symbol, result, parameters)
    body = next((body for pattern, body in _BODIES.items() if re.fullmatch(pattern, name)), None)
    body = body or _arithmetic(name, function.types)
    return function.with_body(body) if body else None


def _arithmetic(name: str, types: list[str]) -> str | None:
    if not types:
        return None
    if name.startswith("llvm.fmuladd."):
        return arithmetic.unfused(types[0])
    if name.startswith("llvm.powi."):
        return arithmetic.power(*types)
    if name.startswith("llvm.threadlocal.address"):
        return "ret ptr %a0"
    if found := re.fullmatch(r"f(min|max)[fl]?|llvm\.(min|max)(?:imum)?num\..*", name):
        return arithmetic.extreme(found[1] or found[2], types[0])
    if found := re.match(r"llvm\.vector\.reduce\.f(min|max)\.", name):
        return arithmetic.extreme_lane(found[1], types[0])
    return None
