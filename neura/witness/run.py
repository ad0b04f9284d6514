"""A native run, made in a process of its own so that a crash or a hang is only an outcome."""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neura.errors import NeuraError
from neura.isa.images import numbers_in
from neura.isa.signature import Part
from neura.witness.memory import Memory
from neura.witness.program import NativeProgram

_FUEL_PER_CYCLE = 32
_SPARE_FUEL = 100_000_000
"""Calls and trips of loops, for work that the raising does once and for all, or finds useless."""

_START = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "from neura.witness.process import main; main(int(sys.argv[1]))"
)
_WITHOUT = "compile without --simulate, and run the bundle unchecked with neura-sim"


@dataclass(frozen=True)
class NativeRun:
    """What a native run left behind or, as a phrase such as "calls exit", why it did not end."""

    failure: str | None = None
    arguments: Sequence[NDArray[Any]] = ()
    result: bytes = b""
    globals: dict[str, NDArray[Any]] = field(default_factory=dict)
    """By the name of the `memref.global`."""


class _Ended(Exception):
    """The process has gone without an answer."""


class Witness:
    """A process that makes one run. It compiles the program while its maker does other work."""

    def __init__(self, program: NativeProgram) -> None:
        self._program = program
        # Without `site` it starts sooner, but must be told where the packages are.
        paths = [str(Path(__file__).parents[2]), *filter(None, map(str, sys.path))]
        command = [sys.executable, "-I", "-S", "-c", _START, str(os.getpid()), *paths]
        pipe = subprocess.PIPE
        try:
            self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe)
        except OSError as error:
            raise NeuraError(f"the native run cannot start: {error}", fix=_WITHOUT) from None
        self._send(program)

    def __enter__(self) -> "Witness":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        with suppress(OSError), self._process:
            pass

    def run(self, arguments: Sequence[NDArray[Any]], cycles: int) -> NativeRun:
        """On the host program's `arguments`, for work in proportion to a run of `cycles`."""
        memory = Memory(self._program.signature, arguments)
        self._send(memory.size)
        try:
            _, base = self._receive()
        except _Ended:
            raise _refusal(self._last_words()) from None
        contents = memory.contents(base)
        self._send((_SPARE_FUEL + _FUEL_PER_CYCLE * cycles, memory.addresses, contents))
        try:
            kind, *answer = self._receive()
        except _Ended:
            return NativeRun(f"crashes ({self._last_words()})")
        if kind == "stopped":
            return NativeRun(answer[0])
        contents, watched = answer
        found = {
            each.memref: numbers_in(
                np.frombuffer(watched[each.memref], np.uint8),
                Part(0, each.offset, each.dimensions, each.element),
            )
            for each in self._program.watched
            if each.memref in watched
        }
        return NativeRun(None, memory.arguments(contents), contents[-1], found)

    def _send(self, message: object) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # The answer, or its lack, will say why.
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()

    def _receive(self) -> Any:
        assert self._process.stdout
        try:
            message = pickle.load(self._process.stdout)
        except (EOFError, pickle.UnpicklingError):
            raise _Ended from None
        if message[0] == "memory":
            fix = f"use smaller buffers or fewer calls of malloc, or {_WITHOUT}"
            raise NeuraError("the native run is out of memory", fix=fix)
        if message[0] == "refused":
            raise _refusal(message[1])
        return message

    def _last_words(self) -> str:
        assert self._process.stderr
        said = self._process.stderr.read().decode(errors="replace").strip().splitlines()
        status = self._process.wait()
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return ": ".join([str(how).lower(), *said[-1:]])


def _refusal(why: str) -> NeuraError:
    cause = f"the program cannot be run natively, to check the simulation: {why.strip()}"
    return NeuraError(cause, fix=f"report this as a bug in Neura. Meanwhile, {_WITHOUT}")
