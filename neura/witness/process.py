"""The witness's own process, which compiles the program and makes its one call.

It must start fast, so it imports no NumPy. It exchanges pickles with its parent:

    in:  the NativeProgram                 in:  the size of the memory
    out: ("ready", the memory's address)   in:  the fuel, the addresses, the bytes at each
    out: ("done", the bytes at each, those of each watched global)

In the place of either answer it may send ("stopped", what the program did), ("memory",) or
("refused", why it cannot be compiled).
"""

import ctypes
import mmap
import os
import pickle
import signal
import sys
import threading
from contextlib import suppress
from typing import Any, NoReturn

from neura.witness.half_floats import CONVERSIONS
from neura.witness.harness import Harness
from neura.witness.program import NativeProgram
from neura.witness.text import name_of, symbol

_STACK_SIZES = (512 << 20, 64 << 20)
_LIBRARIES = ("libm.so.6", "libgcc_s.so.1")
"""What Python may not have loaded on Linux."""


def main(parent: int) -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with suppress(ImportError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.set_blocking(2, False)  # Nobody reads it until the end.
    try:
        _serve(_receive(), parent)
    except (MemoryError, OSError):
        _end("memory")
    except Exception as error:  # LLVM's refusals are RuntimeErrors, and the rest are our bugs.
        _end("refused", f"{type(error).__name__}: {error}")


def _receive() -> Any:
    try:
        return pickle.load(sys.stdin.buffer)
    except (EOFError, pickle.UnpicklingError):
        os._exit(0)


def _send(*message: object) -> None:
    pickle.dump(message, sys.stdout.buffer)
    sys.stdout.buffer.flush()


def _end(*message: object) -> NoReturn:
    try:
        _send(*message)
    finally:
        os._exit(0)


def _address(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def _start_of(memory: mmap.mmap) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))


def _borrow(name: str) -> Any:
    """The C library's function, or the compiler's for complex numbers. None if neither has it."""
    for source in (None, *_LIBRARIES):
        with suppress(OSError, AttributeError):
            return ctypes.CDLL(source)[name]
    return None


def _serve(program: NativeProgram, parent: int) -> NoReturn:
    import llvmlite.binding as llvm  # Only now, so that the parent's write does not wait for it.

    harness = Harness(program, str(llvm.parse_assembly(program.text)))
    stop = ctypes.CFUNCTYPE(None, ctypes.c_int32)(lambda n: _end("stopped", harness.stops[n]))
    exhausted = ctypes.CFUNCTYPE(None)(lambda: _end("memory"))
    lacking = ctypes.CFUNCTYPE(None)(lambda: _end("refused", "the C library lacks a function"))
    llvm.add_symbol("witness.stop", _address(stop))
    llvm.add_symbol("witness.exhausted", _address(exhausted))
    for name in harness.borrowed:
        llvm.add_symbol(name[1:], _address(_borrow(name_of(name)) or lacking))
    for n, name in enumerate(harness.absent):
        llvm.add_symbol(name[1:], 64 + 8 * n)  # In the first page, which is never mapped.

    # Code generation makes calls of its own, as for `llvm.sin` or a division of 128 bits.
    for source in _LIBRARIES:
        with suppress(RuntimeError):
            llvm.load_library_permanently(source)
    for name, conversion in CONVERSIONS.items():
        llvm.add_symbol(name, _address(_borrow(name) or conversion))
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.initialize_native_asmparser()
    target = llvm.Target.from_default_triple().create_target_machine(opt=0, jit=True)
    head = f'target datalayout = "{target.target_data}"\ntarget triple = "{target.triple}"\n'
    module = llvm.parse_assembly(head + harness.text)
    module.verify()
    engine = llvm.create_mcjit_compiler(module, target)
    engine.finalize_object()

    memory = mmap.mmap(-1, _receive())
    _send("ready", _start_of(memory))
    fuel, addresses, contents = _receive()
    for address, data in zip(addresses, contents):
        ctypes.memmove(address, data, len(data))
    ctypes.c_int64.from_address(engine.get_global_value_address("witness.fuel")).value = fuel
    _call(engine.get_function_address("witness.run"), addresses, parent)

    watched = {}
    for each in program.watched:
        if (name := symbol(each.symbol)) in harness.defined:
            watched[each.memref] = _read(engine.get_global_value_address(name[1:]), each.end)
    _end("done", [_read(at, len(data)) for at, data in zip(addresses, contents)], watched)


def _read(address: int, size: int) -> bytes:
    return bytes((ctypes.c_char * size).from_address(address))


def _call(function: int, addresses: list[int], parent: int) -> None:
    """On a thread with a large stack, while this one watches for the parent's death."""
    table = (ctypes.c_void_p * len(addresses))(*addresses)
    for size in _STACK_SIZES:
        threading.stack_size(size)
        run = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(function)
        thread = threading.Thread(target=run, args=(table,), daemon=True)
        with suppress(RuntimeError):
            thread.start()
            break
    else:
        raise MemoryError
    while thread.is_alive():
        thread.join(0.1)
        if os.getppid() != parent:
            os._exit(0)
