"""Running Clang: the one in the `ziglang` package, or the user's own."""

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from threading import Timer

from neura import files
from neura.errors import Location, NeuraError
from neura.files import Preprocessing
from neura.frontend.languages import decode_c, is_cpp
from neura.frontend.limits import MAX_FILE_BYTES
from neura.frontend.llvm.debug_info import plain_path
from neura.frontend.llvm.linking import Unit, is_system_file
from neura.overwrites import note_inputs

MAX_PREPROCESSED_BYTES = 32 << 20
MAX_SECONDS = 120
"""For one run of Clang, which cannot be bounded by work. It only ever leads to a refusal."""

_FLAGS = (
    # Every operation as it is written, with the marks that an optimiser would get, such as `nsw`.
    *("-O1", "-Xclang", "-disable-llvm-passes", "-Xclang", "-disable-lifetime-markers"),
    *("-U__OPTIMIZE__", "-D__NO_INLINE__", "-D__NO_CTYPE", "-U_FORTIFY_SOURCE"),
    *("-ffp-contract=off", "-fno-math-errno", "-fno-strict-aliasing", "-fsigned-char"),
    # A variable without an initialiser is 0 in the simulation and in the native run alike.
    "-ftrivial-auto-var-init=zero",
    "-fmerge-all-constants",
    # A failed `assert` is ignored, so the code after it must be kept.
    "-D__noreturn__=__cold__",
    # What gcc lets old programs do.
    *("-fcommon", "-fno-strict-return", "-Wno-everything"),
    *("-fno-discard-value-names", "-fdebug-compilation-dir=.", "-D__NEURA__"),
    *("-fno-caret-diagnostics", "-fno-color-diagnostics", "-ferror-limit=1"),
)
_NEWER_FLAGS = (f"-ftrivial-auto-var-init-max-size={16 << 20}",)
"""To clear an array, Clang makes a constant of its size."""
_C_HEADERS = (
    "include",
    *(f"libc/include/{x}" for x in ("x86-linux-gnu", "generic-glibc", "x86-linux-any")),
    "libc/include/any-linux-any",
)
_CPP_HEADERS = ("libcxx/include", "libcxxabi/include", *_C_HEADERS, "libunwind/include")
_LIBCPP_SETTINGS = """
ABI_VERSION=1 ABI_NAMESPACE=__1 HAS_THREADS HAS_MONOTONIC_CLOCK HAS_TERMINAL HAS_MUSL_LIBC=0
DISABLE_VISIBILITY_ANNOTATIONS HAS_VENDOR_AVAILABILITY_ANNOTATIONS=0 HAS_FILESYSTEM
HAS_RANDOM_DEVICE HAS_LOCALIZATION HAS_UNICODE HAS_WIDE_CHARACTERS HAS_NO_STD_MODULES
HAS_TIME_ZONE_DATABASE PSTL_BACKEND_SERIAL HARDENING_MODE=_LIBCPP_HARDENING_MODE_NONE
ASSERTION_SEMANTIC_DEFAULT=_LIBCPP_ASSERTION_SEMANTIC_IGNORE
"""
"""The package's libc++ has no `__config_site`, so its settings go on the command line."""
_STEERING = re.compile(r"CPATH|C(PLUS)?_INCLUDE_PATH|CCC_.*|SOURCE_DATE_EPOCH")
"""Variables of the environment that would make the same command give another result."""
_HINT = re.compile(
    rb'((?:#[ \t]*pragma[ \t]+|_Pragma[ \t]*\([ \t]*")(?:(?:GCC|clang)[ \t]+)?)'
    rb"(?=(?:no)?unroll|loop)."
)
"""Clang refuses these pragmas where gcc does not, as before a label. So they are misspelt."""
_DEFINITION = re.compile(r"[A-Za-z_]\w*(\([\w\s,.]*\))?", re.ASCII)
_MESSAGE = re.compile(r"^(.*?):(\d+):(\d+): (fatal error|error|note): (.*)$", re.MULTILINE)
_INCLUDED = re.compile(r"^In file included from (.*?):(\d+):$", re.MULTILINE)
_WAYS_OUT = {
    "file not found": "add its folder with -I",
    "byte order mark detected": "save the file as UTF-8",
    "nested too deeply": "give the header an include guard",
    "nesting level exceeded": "split it into smaller statements",
}


@dataclass(frozen=True)
class Source:
    """A file of C or C++, which need not be on the disk."""

    name: str
    text: str
    options: Preprocessing
    headers: list[str] = field(default_factory=list)
    """The user's own, once `check` has found them."""

    def check(self) -> bytes:
        """The preprocessed text. Refuses macros that run away, and notes the headers as inputs."""
        for definition in self.options.defines:
            if not _DEFINITION.fullmatch(definition.partition("=")[0]):
                cause, fix = (
                    f"'{definition}' does not define a macro",
                    "write -D NAME or -D NAME=VALUE",
                )
                raise NeuraError(cause, Location("<command line>"), fix)
        if "\0" in self.text[:4]:
            raise NeuraError("the file is not UTF-8 text", Location(self.name), "save it as UTF-8")
        expanded = self._run(["-E"], MAX_PREPROCESSED_BYTES, "its headers and macros expand")
        headers = re.findall(rb'^# 1 "([^<].*)" 1$', expanded, re.MULTILINE)
        self.headers.extend(
            os.fsdecode(x.decode("unicode_escape").encode("latin-1")) for x in headers
        )
        note_inputs(*self.headers)
        return expanded

    def ir(self, *flags: str, after: str = "") -> Unit:
        """With `after`, that text is compiled as if it followed the file's."""
        text = self._run(["-S", "-emit-llvm", *flags], after=after).decode(errors="replace")
        return Unit(self.name, text, is_canonical=self.options.clang is None)

    def declarations(self, name: str) -> str:
        """Those whose names hold `name`, printed back from the syntax tree."""
        flags = ["-fsyntax-only", "-Xclang", "-ast-print", "-Xclang", f"-ast-dump-filter={name}"]
        return self._run(flags).decode(errors="replace")

    def _command(self) -> list[str]:
        options, cpp = self.options, is_cpp(self.name)
        return [
            *([options.clang] if options.clang else packaged_clang(cpp)),
            *(("-xc++", "-std=gnu++20") if cpp else ("-xc", "-std=gnu17")),
            *_FLAGS,
            f"-idirafter{Path(__file__).with_name('include')}",
            *([] if options.clang else _NEWER_FLAGS),
            *(f"-D{definition}" for definition in options.defines),
            *(f"-I{os.path.join('.', folder)}" for folder in options.folders),
        ]

    def _overlay(self, folder: Path) -> list[str]:
        """The flags that show Clang other contents than the disk has, where that is needed."""
        saved = {
            x: files.read_bytes(x, MAX_FILE_BYTES)
            for x in {self.name, *self.headers}
            if os.path.isfile(x)
        }
        shown = dict(saved)
        if self.name not in saved or decode_c(saved[self.name]) != self.text:
            shown[self.name] = self.text.encode(errors="replace")
        entries = []
        for n, (name, data) in enumerate(shown.items()):
            if (data := _HINT.sub(rb"\1_", data)) != saved.get(name):
                (copy := folder / str(n)).write_bytes(data)
                entries.append(
                    {"type": "file", "name": os.path.abspath(name), "external-contents": str(copy)}
                )
        overlay = {"version": 0, "use-external-names": False, "roots": entries}
        (folder / "overlay").write_bytes(os.fsencode(json.dumps(overlay, ensure_ascii=False)))
        return ["-ivfsoverlay", str(folder / "overlay")] if entries else []

    def _run(
        self,
        flags: Sequence[str],
        limit: int = MAX_FILE_BYTES,
        what: str = "its IR grows",
        after: str = "",
    ) -> bytes:
        path = os.path.join(".", self.name)
        with tempfile.TemporaryDirectory() as name:
            inputs, overlay = [path], self._overlay(Path(name))
            if after or not os.path.isfile(path):  # Clang's driver does not look in an overlay.
                Path(name, "after").write_text(after, "utf-8")
                inputs = ["-include", path, str(Path(name, "after"))]
            command = [*self._command(), *overlay, *flags, "-o", "-", *inputs]
            output, status, said = _execute(command, limit, Path(name, "errors"))
        if len(output) > limit:
            fix = "check that it is the right file, or split it"
            raise NeuraError(f"{what} past the limit of {limit:,} bytes", Location(self.name), fix)
        if status:
            raise _failure(self.name, status, said)
        return output


def packaged_clang(cpp: bool) -> list[str]:
    """It compiles for x86-64 Linux with the package's headers, whatever this machine is."""
    spec = find_spec("ziglang")
    if spec is None or spec.origin is None:
        fix = "run pip install ziglang, or name your own with --clang"
        raise NeuraError("Clang is not installed", fix=fix)
    root = Path(spec.origin).parent
    folders = _CPP_HEADERS if cpp else _C_HEADERS
    return [
        *(str(root / "zig"), "clang", "--target=x86_64-unknown-linux-gnu", "--no-default-config"),
        *("-nostdinc", "-D__GLIBC_MINOR__=31"),
        *(f"-isystem{root / 'lib' / folder}" for folder in folders),
        *(f"-D_LIBCPP_{setting}" for setting in _LIBCPP_SETTINGS.split() if cpp),
    ]


def _execute(command: list[str], limit: int, errors: Path) -> tuple[bytes, int, str]:
    """The output up to just past `limit`, the exit status and the messages."""
    environment = {x: value for x, value in os.environ.items() if not _STEERING.fullmatch(x)}
    with errors.open("w+b") as said:
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=said,
                env=environment | {"SOURCE_DATE_EPOCH": "0"},
            )
        except OSError as error:
            cause = f"cannot run Clang as '{command[0]}': {error.strerror}"
            raise NeuraError(cause, fix="check the name that --clang was given") from None
        timer = Timer(MAX_SECONDS, process.kill)
        timer.start()
        with process:
            try:
                assert process.stdout is not None
                output = files.read_past(process.stdout, limit)  # type: ignore[arg-type]
                status = process.wait() if len(output) <= limit else 0
            finally:
                timer.cancel()
                process.kill()
        said.seek(0)
        return output, status, said.read(1 << 20).decode(errors="backslashreplace")


def _failure(name: str, status: int, said: str) -> NeuraError:
    """Clang's first error, at the first place in it that is the user's."""
    messages = _MESSAGE.findall(said)
    first = next((n for n, message in enumerate(messages) if message[3] != "note"), None)
    if first is None:
        if status < 0 or "PLEASE submit" in said or "crash" in said:
            cause = f"Clang crashed or ran for {MAX_SECONDS} s, as it does where code nests deeply"
            return NeuraError(cause, Location(name), "split it into smaller statements and macros")
        last = next((x for x in said.splitlines() if "error" in x), f"exit status {status}")
        return NeuraError(f"Clang failed: {last}", Location(name), "use Clang 16 or newer")
    cause = messages[first][4]
    places = [Location(plain_path(x), int(y), int(z)) for x, y, z, *_ in messages[first:]]
    places += [Location(plain_path(x), int(y), 1) for x, y in _INCLUDED.findall(said)[::-1]]
    where = next((x for x in places if not is_system_file(x.file)), places[0])
    fix = next((fix for words, fix in _WAYS_OUT.items() if words in cause), "correct the source")
    return NeuraError(cause, where, fix)
