"""The folder that `neura-rtl` writes: the Verilog, the list of its files, and the architecture."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from neura.arch.model import Architecture
from neura.arch.reader import parse_resolved
from neura.arch.writer import dump_architecture
from neura.encoding.costs import link_latency
from neura.encoding.descriptors import lanes_of
from neura.encoding.registers import FORMAT_VERSION, register_map
from neura.encoding.sizes import sizes_of
from neura.errors import Diagnostic, Location, NeuraError
from neura.files import read_bytes, read_text, write_bytes
from neura.folders import check_replacement, replace_files
from neura.hardware.verilog.array import array_module
from neura.hardware.verilog.interfaces import reachable_arrays
from neura.hardware.verilog.package import decoder, package
from neura.hardware.verilog.top import top_module
from neura.hardware.verilog.units import fused_modules, units_module, units_without_circuits
from neura.overwrites import input_scope

FILE_LIST = "files.f"
ARCHITECTURE = "architecture.yaml"
COST = "cost.json"
_WRITTEN = "written.json"
_WHAT = "Verilog folder"
MAX_FILE_BYTES = 1 << 28

MAX_TILES = 4096
MAX_LINK_LATENCY = 1024
MAX_SCRATCHPAD_BYTES = 1 << 30

_HANDWRITTEN = Path(__file__).parent.parent / "rtl"


def verilog_files(
    arch: Architecture, where: Location | None, warn: Callable[[Diagnostic], None]
) -> dict[str, bytes]:
    """Every file of the folder, by its name there. `where` is the architecture file."""
    _check_size(arch, where)
    _warn_of_omissions(arch, where, warn)
    generated = {"neura_control_word": decoder(arch), "neura_units": units_module(arch)}
    generated |= fused_modules(arch)
    kinds: dict[tuple[Architecture, bool, int], str] = {}
    modules = {}
    for array in reachable_arrays(arch):
        kind = arch.arrays[array], arch.reaches_home(array), lanes_of(arch, array)
        if kind not in kinds:
            kinds[kind] = f"neura_array{array}"
            generated[kinds[kind]] = array_module(kinds[kind], arch, array)
        modules[array] = kinds[kind]
    generated["neura_top"] = top_module(arch, modules)
    sources = _handwritten(generated.values())
    sources |= {f"{name}.sv": text for name, text in generated.items()}
    used = {name for text in sources.values() for name in _find(r"neura_pkg::(\w+)", text)}
    sources = {"neura_pkg.sv": package(arch, used), **sources}
    texts = {FILE_LIST: "".join(f"{name}\n" for name in sources), **sources}
    texts[ARCHITECTURE] = dump_architecture(arch)
    return {name: text.encode() for name, text in texts.items()}


def check_folder(files: dict[str, bytes], folder: str | Path) -> None:
    """Refuses a folder in which these files would replace the user's own."""
    check_replacement(folder, {**files, _WRITTEN: b""}, what=_WHAT, earlier=_earlier)


def write_verilog(
    files: dict[str, bytes], folder: str | Path, warn: Callable[[Diagnostic], None] | None = None
) -> None:
    """Replaces the Verilog in `folder` whole or not at all, and touches no other file there.

    A file that the user has edited is first saved under another name.
    """
    check_folder(files, folder)
    for name, checksum in _written(Path(folder)).items():
        path = Path(folder, name)
        if not path.is_file():
            continue
        with input_scope():
            data = read_bytes(path, MAX_FILE_BYTES)
        if _checksum(data) != checksum and data != files.get(name):
            saved = path.with_name(f"{path.name}.edited-{_checksum(data)[:8]}")
            write_bytes(saved, data)
            if warn:
                cause = f"your edited file is replaced, and saved as {saved.name}"
                warn(Diagnostic("warning", cause, Location(str(path)), "apply your changes again"))
    sums = {name: _checksum(data) for name, data in files.items()}
    record = json.dumps({"format_version": FORMAT_VERSION, "sha256": sums}, indent=2) + "\n"
    files = {**files, _WRITTEN: record.encode()}
    replace_files(folder, files, what=_WHAT, index=FILE_LIST, earlier=_earlier)


def _earlier(folder: Path) -> list[str]:
    return [*names, _WRITTEN] if (names := _written(folder)) else []


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _written(folder: Path) -> dict[str, str]:
    """The checksum of each file that was last written there, as far as is known."""
    with suppress(NeuraError, ValueError, LookupError, TypeError), input_scope():
        return dict(json.loads(read_text(folder / _WRITTEN, MAX_FILE_BYTES))["sha256"])
    return {}


def source_names(folder: Path) -> list[str]:
    """The files that the list names. Its options and comments are Verilator's to read."""
    words = _find(r"\S+", read_text(folder / FILE_LIST, MAX_FILE_BYTES))
    return [word for word in words if os.path.isfile(folder / word)]


def architecture_in(folder: Path) -> Architecture:
    """The architecture that the Verilog in `folder` was written for."""
    for name in (FILE_LIST, ARCHITECTURE):
        if not (folder / name).is_file():
            cause = f"this is not a folder of Verilog: it has no {name}"
            raise NeuraError(cause, Location(str(folder)), "pass what `neura-rtl -o` wrote")
    path = folder / ARCHITECTURE
    return parse_resolved(read_text(path, MAX_FILE_BYTES), str(path))


def _find(pattern: str, text: str) -> list[str]:
    """The matches that are not in a comment."""
    return re.findall(pattern, re.sub(r"//.*", "", text))


def _handwritten(users: Iterable[str]) -> dict[str, str]:
    """The modules that `users` instantiate, and those that they do in turn."""
    unseen = {path.stem: path for path in _HANDWRITTEN.rglob("*.sv")}
    found, texts = {}, list(users)
    while texts:
        for name in _find(r"\bneura_\w+", texts.pop()):
            if path := unseen.pop(name, None):
                texts.append(path.read_text(encoding="utf-8"))
                found[path.relative_to(_HANDWRITTEN).as_posix()] = texts[-1]
    return dict(sorted(found.items()))


def _check_size(arch: Architecture, where: Location | None) -> None:
    def require(needed: int, most: int, what: str, fix: str) -> None:
        if needed > most:
            raise NeuraError(f"{what.format(needed)}; the Verilog can have {most:,}", where, fix)

    tiles = sum(len(array.tiles) for array in arch.arrays)
    require(tiles, MAX_TILES, "the arrays have {:,} tiles in all", "use fewer or smaller arrays")
    address_bits = register_map(arch).bits
    require(address_bits, 32, "the registers need {} address bits", "lower ctrl_mem_items")
    latency = max(link_latency(arch, array) for array in reachable_arrays(arch))
    require(latency, MAX_LINK_LATENCY, "the links to an array add {:,} cycles", "lower hop_latency")
    room = min(MAX_SCRATCHPAD_BYTES, 1 << sizes_of(arch).address_width)
    largest = max(array.scratchpad.bytes if array.scratchpad else 0 for array in arch.arrays)
    require(largest, room, "a scratchpad has {:,} bytes", "make it smaller")


def _warn_of_omissions(
    arch: Architecture, where: Location | None, warn: Callable[[Diagnostic], None]
) -> None:
    if missing := units_without_circuits(arch):
        cause = f"these units have no circuit, and are left out: {', '.join(missing)}"
        fix = "take them out of fu_types, and the compiler leaves their ops to the host"
        warn(Diagnostic("warning", cause, where, fix))
    reached = set(reachable_arrays(arch))
    if cut_off := [str(array) for array in range(len(arch.arrays)) if array not in reached]:
        cause = (
            f"no route leads to these arrays and back, so they are left out: {', '.join(cut_off)}"
        )
        warn(Diagnostic("warning", cause, where, "choose another base_topology for the CGRAs"))
