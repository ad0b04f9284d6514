"""A compiled program, and its folder of files."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from neura.arch.model import Architecture
from neura.arch.reader import parse_resolved
from neura.arch.writer import dump_architecture
from neura.errors import Diagnostic, Location, NeuraError
from neura.files import decode, read_bytes
from neura.folders import replace_files, whole_folder
from neura.isa.host import HostProgram
from neura.isa.host_text import host_to_yaml, read_host
from neura.isa.kernel import Kernel
from neura.isa.kernel_reader import read_kernel
from neura.isa.kernel_text import to_assembly, to_yaml
from neura.isa.manifest import (
    MANIFEST,
    check_file,
    framed,
    parse_manifest,
    plain_name,
    with_manifest,
)
from neura.isa.records import load, reading

MAX_FILE_BYTES = 1 << 32


@dataclass(frozen=True)
class Bundle:
    """A compiled program with its architecture: everything that the simulator knows."""

    arch: Architecture
    host: HostProgram
    kernels: dict[str, Kernel]
    schedule: str | None = None
    """The directives that it was compiled with. The simulator does not read them."""

    def files(self) -> dict[str, bytes]:
        files = {
            "array.yaml": framed(dump_architecture(self.arch)),
            "host.yaml": framed(host_to_yaml(self.host)),
        }
        if self.schedule is not None:
            files["schedule.yaml"] = self.schedule.encode()
        for name, kernel in self.kernels.items():
            files[f"{name}.yaml"] = framed(to_yaml(kernel, self.arch.arrays[kernel.array]))
            files[f"{name}.asm"] = to_assembly(kernel).encode()
        files |= {f"{name}.bin": data for name, data in self.host.data.items()}
        return with_manifest(files, self.kernels)


def add_files(files: Mapping[str, bytes], more: Mapping[str, bytes]) -> dict[str, bytes]:
    """A bundle's `files` and `more`, which then are listed, checked and replaced as the rest."""
    return with_manifest({**files, **more}, parse_manifest(files[MANIFEST], MANIFEST)["kernels"])


def parse_bundle(read: Callable[[str], bytes], folder: Path = Path()) -> Bundle:
    """The bundle whose files `read` gives by name. `folder` is for messages."""

    def text(name: str) -> tuple[str, str]:
        path = str(folder / name)
        return decode(read(plain_name(name)), path), path

    manifest = load(*text(MANIFEST))
    arch = parse_resolved(*text("array.yaml"))
    with reading(manifest):
        kernels = {name: read_kernel(*text(f"{name}.yaml"), arch) for name in manifest["kernels"]}
    host = read_host(
        *text("host.yaml"), arch, kernels, lambda name: read(plain_name(f"{name}.bin"))
    )
    return Bundle(arch, host, kernels)


@contextmanager
def open_bundle(
    folder: str | Path, warn: Callable[[Diagnostic], None] | None = None
) -> Iterator[Callable[[str], bytes]]:
    """Gives a function that reads a file of the bundle by name, and checks it for damage."""
    with whole_folder(folder) as path_of:
        if not os.path.isfile(path_of(MANIFEST)):
            raise NeuraError(
                f"this is not a bundle: it has no {MANIFEST}",
                Location(str(folder)),
                "pass the folder that `neura-compiler -o` wrote",
            )
        listing = read_bytes(path_of(MANIFEST), MAX_FILE_BYTES)
        manifest = parse_manifest(listing, str(Path(folder, MANIFEST)))

        def read(name: str) -> bytes:
            data = read_bytes(path_of(name), MAX_FILE_BYTES)
            check_file(manifest, name, data, str(Path(folder, name)), warn)
            return data

        yield read


def read_bundle(folder: str | Path, warn: Callable[[Diagnostic], None] | None = None) -> Bundle:
    """The bundle in `folder`. `warn` hears of each file that has been edited."""
    with open_bundle(folder, warn) as read:
        return parse_bundle(read, Path(folder))


def write_bundle(files: dict[str, bytes], folder: str | Path) -> None:
    """Replaces the bundle in `folder` whole or not at all, and touches no other file there."""
    replace_files(folder, files, what="bundle", index=MANIFEST, earlier=bundle_names)


def bundle_names(folder: Path) -> set[str]:
    """The names of the files of the bundle in `folder`, even if its manifest is lost."""
    path = folder / MANIFEST
    if path.is_file():
        with suppress(NeuraError):
            manifest = parse_manifest(read_bytes(path, MAX_FILE_BYTES), str(path))
            with reading(manifest):
                return {MANIFEST, *map(plain_name, manifest["files"])}
    return _names_from_host(folder / "host.yaml")


def _names_from_host(path: Path) -> set[str]:
    """The files that go with the host program at `path`; none if that is some other file."""
    if not path.is_file():
        return set()
    text = read_bytes(path, MAX_FILE_BYTES).decode(errors="replace")
    if not re.search(r"^format_version: \d+\nfunction: .*\narguments: ", text, re.MULTILINE):
        return set()
    names = {MANIFEST, "array.yaml", "host.yaml", "schedule.yaml"}
    for kernel in re.findall(r'op: launch, name: "(\w+)"', text):
        names |= {f"{kernel}.yaml", f"{kernel}.asm"}
    return names | {f"{data}.bin" for data in re.findall(r'op: global, name: "(\w+)"', text)}
