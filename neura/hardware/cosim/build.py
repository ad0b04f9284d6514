"""Builds the testbench for a folder of Verilog, and keeps it until a source changes."""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from neura.arch.model import Architecture
from neura.errors import Location, NeuraError
from neura.files import write_bytes
from neura.hardware.cosim.system import system_module
from neura.hardware.verilog.folder import FILE_LIST
from neura.progress import Progress

HERE = Path(__file__).parent

_SOURCES = ("testbench.cpp", "testbench.h", "neura_memory_model.sv", "verilator.vlt")
_OPTIONS = (
    *("--cc", "--exe", "--top-module", "neura_system", "-o", "testbench", "--Mdir", "."),
    *("-Wno-fatal", "-Wno-lint", "-Wno-style", "--unroll-count", "8", "--output-split", "40000"),
    *("--x-assign", "fast", "-LDFLAGS", "-ldl"),
)
_MAKE_OPTIONS = ("OPT_FAST=-O1", "OPT_SLOW=-O0", "OPT_GLOBAL=-O0")
_SHOWN_LINES = 12

_GET_VERILATOR = (
    "install Verilator 5 with a C++ compiler and make: `apt install verilator g++ make`, or "
    "`conda install -c conda-forge verilator cxx-compiler make`"
)


def require_tools() -> None:
    for program in ("verilator", "make"):
        if shutil.which(program) is None:
            cause = f"running the Verilog needs '{program}', which is not on PATH"
            raise NeuraError(cause, fix=_GET_VERILATOR)


def testbench(folder: Path, arch: Architecture, traced: bool, progress: Progress = None) -> Path:
    """The executable. One that is `traced` can write waveforms, and is a build of its own."""
    require_tools()
    own = {name: (HERE / name).read_bytes() for name in _SOURCES}
    own["neura_system.sv"] = system_module(arch).encode()
    options = (*_OPTIONS, "--trace", "--timescale-override", "1ns/1ns") if traced else _OPTIONS
    recipe = repr((options, _MAKE_OPTIONS, own))
    built = folder / "build" / ("traced" if traced else "plain")
    if _is_current(built, recipe, folder):
        return built
    try:
        built.parent.mkdir(exist_ok=True)
        with built.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not _is_current(built, recipe, folder):
                _check_version()
                built.with_suffix(".sources").unlink(missing_ok=True)
                read = _build(folder, own, options, built, progress)
                stamp = [_digest(recipe, folder, read), *read]
                write_bytes(built.with_suffix(".sources"), "\n".join(stamp).encode())
    except OSError as error:
        cause = f"cannot build in the folder: {error.strerror}"
        raise NeuraError(cause, Location(str(folder)), "copy it to where you may write") from None
    return built


def _digest(recipe: str, folder: Path, sources: Sequence[str]) -> str:
    digest = hashlib.sha256(recipe.encode())
    for name in (FILE_LIST, *sources):
        digest.update(hashlib.sha256((folder / name).read_bytes()).digest())
    return digest.hexdigest()


def _is_current(built: Path, recipe: str, folder: Path) -> bool:
    """Beside a build is a digest of all that Verilator read for it, and then those files' names."""
    try:
        digest, *sources = built.with_suffix(".sources").read_text(encoding="utf-8").split("\n")
        return built.is_file() and digest == _digest(recipe, folder, sources)
    except (OSError, ValueError):
        return False


def _check_version() -> None:
    said = subprocess.run(["verilator", "--version"], capture_output=True, text=True).stdout
    if (version := re.search(r"(\d+)\.\d+", said)) and int(version[1]) < 5:
        raise NeuraError(f"Verilator {version[0]} is too old", fix=_GET_VERILATOR)


def _build(
    folder: Path, own: dict[str, bytes], options: Sequence[str], built: Path, progress: Progress
) -> list[str]:
    """Returns the files that Verilator read, included ones too, as seen from `folder`.

    It works in a scratch folder, since make cannot work below a name with a space in it.
    """
    if re.search(r"\s", tempfile.gettempdir()):
        cause = f"make cannot build in '{tempfile.gettempdir()}', which has a space in its name"
        raise NeuraError(cause, fix="set TMPDIR to another folder")
    with tempfile.TemporaryDirectory(prefix="neura-build-") as name:
        scratch = Path(name)
        for source, data in own.items():
            (scratch / source).write_bytes(data)
        (scratch / "hardware").symlink_to(folder.resolve())
        sources = [source for source in own if not source.endswith(".h")]
        command = ["verilator", *options, "-F", f"hardware/{FILE_LIST}", *sources]
        _run(command, scratch, folder, progress, lambda: "Translating the Verilog, once")
        files = len(list(scratch.glob("*.cpp")))

        def compiled() -> str:
            return f"Compiling the model: {len(list(scratch.glob('*.o')))} of about {files} files"

        jobs = f"-j{os.cpu_count() or 1}"
        command = ["make", jobs, "-f", "Vneura_system.mk", *_MAKE_OPTIONS]
        _run(command, scratch, folder, progress, compiled)
        draft = built.with_suffix(".draft")
        shutil.copy(scratch / "testbench", draft)
        draft.replace(built)
        listing = (scratch / "Vneura_system__verFiles.dat").read_text(errors="replace")
        read = re.findall(r'^S .*"(.*)"$', listing, re.MULTILINE)
        ours = (path for path in read if path.startswith(("hardware/", "/")))
        names = (path.removeprefix("hardware/") for path in ours)
        return [name for name in names if (folder / name).is_file()]


def _run(
    command: Sequence[str],
    scratch: Path,
    folder: Path,
    progress: Progress,
    state: Callable[[], str],
) -> None:
    log, started = scratch / "log.txt", time.monotonic()
    with log.open("wb") as output:
        process = subprocess.Popen(
            command, cwd=scratch, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    with process:
        while process.poll() is None:
            if progress:
                progress(f"{state()}: {time.monotonic() - started:.0f} s")
            time.sleep(0.2)
    if process.returncode:
        text = log.read_text(errors="replace").replace("hardware/", f"{folder}/")
        lines = [line for line in text.splitlines() if "error" in line.lower()] or text.splitlines()
        cause = "\n  ".join([f"{command[0]} could not build the Verilog:", *lines[:_SHOWN_LINES]])
        if "%Error" in text:
            fix = "mend it, or write it again with neura-rtl"
        else:
            fix = "check that a C++ compiler is installed, and that TMPDIR has room"
        raise NeuraError(cause, Location(str(folder)), fix)
