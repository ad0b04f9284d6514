"""Runs the engine: as plain Python while there is little to do, then as native code.

Both forms work on the same arrays and compute the same, so the switch never shows in a result.
"""

import contextlib
import ctypes
import hashlib
import inspect
import os
import platform
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from neura.errors import NeuraError
from neura.files import write_bytes
from neura.mapper import translate
from neura.mapper.engine import anneal, banks, moves, place, repair, route, schedule, state, trees
from neura.mapper.engine.state import State

_MODULES = (state, banks, moves, place, anneal, schedule, trees, route, repair)
_SCALARS = [name for name, kind in State.__annotations__.items() if kind is int]
_ARRAYS = [name for name, kind in State.__annotations__.items() if kind is not int]

# The work that Python does in about the time it takes to load cached code, and to compile it.
_WORTH_LOADING = 40_000
_WORTH_COMPILING = 700_000

_interpreted = 0


def _goes_native(work: int) -> bool:
    if library.cache_info().currsize or _interpreted + work > _WORTH_COMPILING:
        return True
    return _interpreted + work > _WORTH_LOADING and _is_cached()


def run(function: Callable[..., int | None], s: State, *arguments: int, work: int) -> int:
    """Calls a function of the engine. `work` is a guess at how much it will do."""
    global _interpreted
    if not _goes_native(work):
        before = s.work
        result = function(s, *arguments)
        _interpreted += s.work - before
        return int(result or 0)
    fields = vars(s)
    words = (ctypes.c_int64 * (len(_SCALARS) + len(_ARRAYS)))(
        *[fields[name] for name in _SCALARS],
        *[fields[name].buffer_info()[0] if name in fields else 0 for name in _ARRAYS],
    )
    result = _entry(translate.symbol(function), len(arguments))(words, *arguments)
    fields.update(zip(_SCALARS, words))
    return result


@cache
def _entry(name: str, count: int) -> Callable[..., int]:
    signature = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, *[ctypes.c_int64] * count)
    return signature(library().get_function_address(name))


@cache
def _is_cached() -> bool:
    return _recall(_cache_name(_MODULES, _SCALARS + _ARRAYS)) is not None


@cache
def library() -> Any:
    """The native form of the engine. Once this is called, nothing more is interpreted."""
    return load(_MODULES, _SCALARS + _ARRAYS)


def load(modules: tuple[ModuleType, ...], fields: list[str]) -> Any:
    """An LLVM engine that holds the modules' functions, from the user's cache if it has them."""
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_default_triple().create_target_machine(opt=2, jit=True)
    name = _cache_name(modules, fields)
    context = llvm.create_context()
    code = _recall(name)
    if code is None:
        module = llvm.parse_assembly(translate.translate(modules, fields), context)
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        options = llvm.create_pipeline_tuning_options(speed_level=1)
        options.loop_unrolling = options.loop_vectorization = False
        builder = llvm.create_pass_builder(machine, options)
        builder.getModulePassManager().run(module, builder)
        code = machine.emit_object(module)
        # Without a cache that we can write to, each process compiles for itself.
        with contextlib.suppress(NeuraError, RuntimeError):
            write_bytes(_cache_folder() / name, hashlib.sha256(code).digest() + code)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly("", context), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine


def _cache_name(modules: tuple[ModuleType, ...], fields: list[str]) -> str:
    import llvmlite

    sources = [inspect.getsource(module) for module in (*modules, translate)]
    key = repr((sources, fields, llvmlite.__version__, sys.platform, platform.machine()))
    return f"mapper-{hashlib.sha256(key.encode()).hexdigest()[:24]}.bin"


def _cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "neura"


def _recall(name: str) -> bytes | None:
    """Cached object code, unless it is missing or damaged."""
    try:
        data = (_cache_folder() / name).read_bytes()
    except (OSError, RuntimeError):
        return None
    return data[32:] if hashlib.sha256(data[32:]).digest() == data[:32] else None
