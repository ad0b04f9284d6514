"""Maps the Verilog to cells with Yosys, module by module, and keeps each module's netlist.

A netlist is kept under a digest of all that decides it, so designs that have a module in common
pay for it once.
"""

import gzip
import hashlib
import json
import os
import re
import tempfile
import zlib
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from neura.cores import cores
from neura.errors import NeuraError
from neura.files import write_bytes
from neura.progress import Progress
from neura.synthesis.buffering import add_buffers
from neura.synthesis.library import Library
from neura.synthesis.netlist import Gate, Instance, Module
from neura.synthesis.parts import BANK, kind_of
from neura.synthesis.programs import run_program, yosys_version

FORMAT_VERSION = 1
CACHE_VARIABLE = "NEURA_CACHE"

_HERE = Path(__file__).parent
_PACKAGE = "neura_pkg"
_OUTPUT_LOAD = 8
"""The typical inputs that each output of a module is sized to drive."""

_YOSYS = """
read_verilog -sv -defer {sources}
{read_parts}
chparam {parameters} {module}
hierarchy -top {module}
rename -top top
synth -top top -flatten -noshare -nofsm -run coarse:fine
opt -fast -full
memory_map
opt -full
techmap -map adder.v -map +/techmap.v
opt -fast
dfflibmap -liberty ../cells.lib
abc -liberty ../cells.lib -constr ports.txt -script script.abc
setundef -zero
opt_clean
write_json netlist.json
"""
_ABC = """
&get -n; &st; &if -g -K 6; &st; &if -g -K 6; &st; &put
dch; map -G 250; topo
buffer -p -N 10; topo; upsize; dnsize
"""
"""Balances the logic for depth, maps it for delay, and then buffers and sizes it."""

Document = dict[str, Any]


@dataclass(frozen=True)
class _Wanted:
    """A module with its parameters, each a string of bits or a word."""

    source: str
    parameters: tuple[tuple[str, str], ...] = ()


def cache_folder() -> Path:
    if given := os.environ.get(CACHE_VARIABLE):
        return Path(given, "synthesis")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "neura", "synthesis")


class Mapper:
    """Maps one folder of Verilog, given as its `files`. It works in `scratch`, beside `cells.lib`.

    `mapped` counts the modules that were not in the cache.
    """

    def __init__(
        self,
        files: Mapping[str, bytes],
        library: Library,
        scratch: Path,
        progress: Progress = None,
    ) -> None:
        sources = {
            PurePath(name).stem: data for name, data in files.items() if name.endswith(".sv")
        }
        sources[BANK] = (_HERE / "bank_stand_in.sv").read_bytes()
        self.texts = {name: re.sub(r"//.*", "", data.decode()) for name, data in sources.items()}
        self.library, self.scratch, self.progress, self.mapped = library, scratch, progress, 0

    def map(self, top: str) -> Module:
        documents: dict[_Wanted, Document] = {}
        missing = [_Wanted(top)]
        with ThreadPoolExecutor(cores()) as pool:
            while missing:
                found = pool.map(self._document, missing)
                for wanted in missing:
                    if self.progress:
                        self.progress(
                            f"synthesizing {wanted.source}: {len(documents)} modules done"
                        )
                    documents[wanted] = next(found)
                used = (_wanted(each) for x in missing for each in documents[x]["instances"])
                missing = [wanted for wanted in dict.fromkeys(used) if wanted not in documents]
        return self._linked(_Wanted(top), documents, {})

    def _linked(
        self, wanted: _Wanted, documents: dict[_Wanted, Document], done: dict[_Wanted, Module]
    ) -> Module:
        if wanted not in done:
            document = documents[wanted]
            done[wanted] = module = Module(
                *(wanted.source, document["key"]),
                *(document["inputs"], document["outputs"]),
                [Gate(*gate) for gate in document["gates"]],
                [
                    Instance(x["name"], self._linked(_wanted(x), documents, done), x["ports"])
                    for x in document["instances"]
                ],
            )
            add_buffers(module, self.library)
        return done[wanted]

    def _closure(self, module: str) -> tuple[list[str], list[str]]:
        """The modules that are flattened into it, itself included, and the parts that they use."""
        own, parts = [module], list[str]()
        for name in own:
            for used in dict.fromkeys(re.findall(r"\bneura_\w+", self.texts[name])):
                if used in self.texts and used not in (_PACKAGE, *own, *parts):
                    (parts if kind_of(used) else own).append(used)
        return own, parts

    def _document(self, wanted: _Wanted) -> Document:
        own, parts = self._closure(wanted.source)
        used = {x for name in own for x in re.findall(rf"{_PACKAGE}::(\w+)", self.texts[name])}
        constants = re.findall(r"(\w+) = ([^;]*);", self.texts[_PACKAGE])
        recipe = (FORMAT_VERSION, yosys_version(), _YOSYS, _ABC, self.library.digest, wanted)
        inputs = [self.texts[name] for name in own], [x for x in constants if x[0] in used]
        adder = (_HERE / "adder.v").read_text(encoding="utf-8")
        key = hashlib.sha256(repr((recipe, inputs, adder)).encode()).hexdigest()
        path = cache_folder() / f"{key}.json.gz"
        with suppress(OSError, EOFError, ValueError, zlib.error):  # A damaged one is made again.
            return dict(json.loads(gzip.decompress(path.read_bytes())))
        document = {"format_version": FORMAT_VERSION, "key": key}
        document |= self._synthesized(wanted, own, parts, adder)
        try:
            write_bytes(path, gzip.compress(json.dumps(document).encode(), 3, mtime=0))
        except NeuraError as error:
            fix = f"set {CACHE_VARIABLE} to a folder that can hold the cache"
            raise NeuraError(error.diagnostic.cause, error.diagnostic.where, fix) from None
        self.mapped += 1
        return document

    def _synthesized(
        self, wanted: _Wanted, own: list[str], parts: list[str], adder: str
    ) -> Document:
        library, load = self.library, _OUTPUT_LOAD * self.library.gate_load
        files = {f"{name}.sv": self.texts[name] for name in (_PACKAGE, *own, *parts)}
        files["script.ys"] = _YOSYS.format(
            sources=" ".join(f"{name}.sv" for name in (_PACKAGE, *own)),
            read_parts="".join(f"read_verilog -sv -lib {name}.sv\n" for name in parts),
            module=wanted.source,
            parameters=" ".join(f"-set {x} {_literal(value)}" for x, value in wanted.parameters),
        )
        driver = library.buffer_for(load / 2).name
        files["ports.txt"] = f"set_driving_cell {driver}\nset_load {1000 * load:.3f}\n"
        files |= {"adder.v": adder, "script.abc": _ABC}
        with tempfile.TemporaryDirectory(dir=self.scratch) as name:
            command, work = ["yosys", "-q", "-s", "script.ys"], f"synthesize {wanted.source}"
            run_program(command, Path(name), files, work, library.file)
            written = json.loads(Path(name, "netlist.json").read_bytes())
        return _compact(written["modules"]["top"], library)


def _literal(value: str) -> str:
    return f"{len(value)}'b{value}" if re.fullmatch("[01]+", value) else f'"{value}"'


def _wanted(instance: Document) -> _Wanted:
    return _Wanted(instance["module"], tuple(sorted(instance["parameters"].items())))


def _compact(module: Document, library: Library) -> Document:
    """What is needed of a module in Yosys's JSON."""

    def nets(bits: list[int | str]) -> list[int]:
        return [bit if isinstance(bit, int) else int(bit == "1") for bit in bits]

    names: dict[int | str, str] = {}
    for name, wire in sorted(module["netnames"].items(), key=lambda pair: -len(pair[0])):
        if not wire["hide_name"]:
            names |= dict.fromkeys(wire["bits"], name)
    document: Document = {"inputs": {}, "outputs": {}, "gates": [], "instances": []}
    for name, port in module["ports"].items():
        document[f"{port['direction']}s"][name] = nets(port["bits"])
    for name, cell in module["cells"].items():
        ports = {port: nets(bits) for port, bits in cell["connections"].items()}
        if known := library.cells.get(cell["type"]):
            pins = {pin: bits[0] for pin, bits in ports.items() if bits}
            held = (names.get(pins[x], "") for x in known.outputs if known.state and x in pins)
            document["gates"].append([known.name, pins, next(held, "")])
        else:
            instance = {"name": name, "module": cell["type"], "parameters": cell["parameters"]}
            document["instances"].append(instance | {"ports": ports})
    return document
