"""A compiled program, and its folder of files."""

import os
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from neura.arch.model import Architecture
from neura.arch.reader import parse_resolved
from neura.arch.writer import dump_architecture
from neura.errors import Location, NeuraError
from neura.files import decode, read_bytes
from neura.isa.host import HostProgram
from neura.isa.host_text import host_to_yaml, read_host
from neura.isa.kernel import Kernel
from neura.isa.kernel_reader import read_kernel
from neura.isa.kernel_text import to_assembly, to_yaml
from neura.isa.records import FORMAT_VERSION, load, reading

MANIFEST = "bundle.yaml"
MAX_FILE_BYTES = 1 << 32


@dataclass(frozen=True)
class Bundle:
    """Everything that the simulator knows."""

    arch: Architecture
    host: HostProgram
    kernels: dict[str, Kernel]
    schedule: str | None = None
    """The directives that it was compiled with. The simulator does not read them."""

    def files(self) -> dict[str, bytes]:
        texts = {"array.yaml": dump_architecture(self.arch), "host.yaml": host_to_yaml(self.host)}
        if self.schedule is not None:
            texts["schedule.yaml"] = self.schedule
        for name, kernel in self.kernels.items():
            texts[f"{name}.yaml"] = to_yaml(kernel, self.arch.arrays[kernel.array])
            texts[f"{name}.asm"] = to_assembly(kernel)
        files = {name: text.encode() for name, text in texts.items()}
        files |= {f"{name}.bin": data for name, data in self.host.data.items()}
        files[MANIFEST] = (
            f"format_version: {FORMAT_VERSION}\n"
            f"kernels: [{', '.join(self.kernels)}]\n"
            f"files: [{', '.join(files)}]\n"
        ).encode()
        return files


def _plain_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.]*", name, re.ASCII):
        raise ValueError(f"'{name}' is not the name of a file in the bundle")
    return name


def parse_bundle(read: Callable[[str], bytes], folder: Path = Path()) -> Bundle:
    """The bundle whose files `read` gives by name. `folder` is for messages."""

    def text(name: str) -> tuple[str, str]:
        path = str(folder / name)
        return decode(read(_plain_name(name)), path), path

    manifest = load(*text(MANIFEST))
    arch = parse_resolved(*text("array.yaml"))
    with reading(manifest):
        kernels = {name: read_kernel(*text(f"{name}.yaml"), arch) for name in manifest["kernels"]}
    host = read_host(
        *text("host.yaml"), arch, kernels, lambda name: read(_plain_name(f"{name}.bin"))
    )
    return Bundle(arch, host, kernels)


def read_bundle(folder: str | Path) -> Bundle:
    if not os.path.isfile(os.path.join(folder, MANIFEST)):
        raise NeuraError(
            f"this is not a bundle: it has no {MANIFEST}",
            Location(str(folder)),
            "pass the folder that `neura-compiler -o` wrote",
        )
    return parse_bundle(lambda name: read_bytes(Path(folder, name), MAX_FILE_BYTES), Path(folder))


def _our_files(folder: Path) -> set[str]:
    """The files of the bundle that is in `folder` already."""
    path = folder / MANIFEST
    if not path.is_file():
        return set()
    try:
        manifest = load(decode(read_bytes(path, MAX_FILE_BYTES), str(path)), str(path))
        with reading(manifest):
            return {MANIFEST, *map(_plain_name, manifest["files"])}
    except NeuraError:
        return set()


def write_bundle(files: dict[str, bytes], folder: str | Path) -> None:
    """Replaces the bundle in `folder`, and touches no other file there."""
    folder = Path(folder)
    draft = folder / f".draft-{os.getpid()}"
    try:
        ours = _our_files(folder)
        for name in files:
            if (folder / name).is_dir() or (name not in ours and os.path.lexists(folder / name)):
                raise NeuraError(
                    "the bundle would replace this file, which is not part of an earlier bundle",
                    Location(str(folder / name)),
                    "move it, or choose another folder",
                )
        # Whatever can fail, such as a full disk, fails before the earlier bundle is touched.
        draft.mkdir(parents=True)
        for name, data in files.items():
            (draft / name).write_bytes(data)
        for name in files:
            (draft / name).replace(folder / name)
        for name in ours - files.keys():
            (folder / name).unlink(missing_ok=True)
    except OSError as error:
        raise NeuraError(
            f"cannot write the bundle: {error.strerror}",
            Location(str(folder)),
            "choose another folder",
        ) from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
