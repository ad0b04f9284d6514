"""All the files of the firmware, and the refusal of a bundle that the circuit cannot run."""

from pathlib import Path

from neura.encoding.assembler import Write, assemble
from neura.encoding.disassembler import disassemble
from neura.errors import Location, NeuraError
from neura.hardware.circuits import CIRCUITS
from neura.hardware.firmware.bitstream import BITSTREAM, read_bitstream, write_bitstream
from neura.hardware.firmware.launches import Launch
from neura.hardware.firmware.operations import EXPRESSIONS
from neura.hardware.firmware.program import hardware_header, program_header, program_source
from neura.isa.bundle import Bundle
from neura.isa.host import walk
from neura.isa.locals import local_bytes, place_of
from neura.isa.ops import OPS, unit_of
from neura.isa.types import BufferType, byte_size

LISTING = "bitstream.txt"

_DRIVER = Path(__file__).parent


def firmware_files(bundle: Bundle) -> dict[str, bytes]:
    """Raises NeuraError if the bundle needs what the circuit does not have."""
    _check_ops(bundle)
    _check_locals(bundle)
    writes: list[Write] = []
    launches: dict[str, Launch] = {}
    for name, configuration in assemble(bundle.kernels, bundle.arch).items():
        kernel, in_c = bundle.kernels[name], f"kernel_{len(launches)}"
        launches[name] = Launch(in_c, kernel, configuration, len(writes), bundle.arch)
        writes += configuration.writes
    bitstream = write_bitstream(writes, bundle.arch)
    records = read_bitstream(bitstream, bundle.arch, Location(BITSTREAM))
    texts = {
        LISTING: disassemble(records, bundle.arch),
        "neura_hardware.h": hardware_header(bundle, bitstream),
        "neura_program.h": program_header(bundle.host),
        "neura_program.c": program_source(bundle, launches, bitstream),
    }
    driver = {path.name: path.read_bytes() for path in sorted(_DRIVER.glob("neura_*.[ch]"))}
    return {BITSTREAM: bitstream, **{name: text.encode() for name, text in texts.items()}, **driver}


def host_runtime() -> dict[str, bytes]:
    """The driver's files that touch no accelerator, and so suit any."""
    names = ("neura_types.h", "neura_memory.h", "neura_memory.c", "neura_scalars.h")
    return {name: (_DRIVER / name).read_bytes() for name in names}


def is_firmware(name: str) -> bool:
    """Whether a file of a bundle is one that runs on the circuit's host."""
    return name == BITSTREAM or Path(name).match("neura_*.[ch]")


def _check_ops(bundle: Bundle) -> None:
    for name, kernel in bundle.kernels.items():
        for op in kernel.ops:
            unit = unit_of(op.opcode)
            if op.opcode in OPS and unit is not None and unit not in CIRCUITS:
                raise NeuraError(
                    f"{name} uses the '{unit}' unit, which has no circuit",
                    op.location or kernel.location,
                    f"take '{unit}' out of fu_types and compile again: the host then runs it",
                )
    for statement in walk(bundle.host.body):
        if statement.op in OPS and statement.op not in EXPRESSIONS:
            cause = f"the host's op '{statement.op}' has no C"
            raise NeuraError(cause, statement.location, "add it to the firmware's EXPRESSIONS")


def _check_locals(bundle: Bundle) -> None:
    for statement in walk(bundle.host.body):
        if statement.op != "local":
            continue
        (array, address), type = place_of(statement), bundle.host.variables[statement.results[0]]
        assert isinstance(type, BufferType)
        pad = bundle.arch.arrays[array].scratchpad
        if address % byte_size(type.element):
            cause = "a local is not aligned to its elements, which the circuit needs"
            raise NeuraError(cause, statement.location, "compile the program again")
        if address + local_bytes(type) > (pad.bytes if pad else 1 << 32):
            cause = f"a local ends past the memory of array {array}"
            raise NeuraError(cause, statement.location, "use smaller tiles")
