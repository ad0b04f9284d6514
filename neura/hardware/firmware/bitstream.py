"""The bitstream: the register writes that configure a program's kernels, with a checksum.

All is little-endian. The header has the magic, and three 32-bit words: the format version, the
identity of the hardware, and that of the program. Each record is a 32-bit address and a 64-bit
value. Last comes the CRC-32 of everything before it.
"""

import struct
import zlib
from collections.abc import Iterable

from neura.arch.model import Architecture
from neura.encoding.assembler import Write
from neura.encoding.registers import FORMAT_VERSION, identity
from neura.errors import Location, NeuraError

BITSTREAM = "bitstream.bin"
MAGIC = b"NEURABIT"
HEADER = struct.Struct("<8sIII")
RECORD = struct.Struct("<IQ")
_CHECKSUM = struct.Struct("<I")

_AGAIN = "compile the program again with --target firmware"


def write_bitstream(writes: Iterable[Write], arch: Architecture) -> bytes:
    records = b"".join(RECORD.pack(*write) for write in writes)
    header = HEADER.pack(MAGIC, FORMAT_VERSION, identity(arch), zlib.crc32(records))
    return sealed(header + records)


def sealed(contents: bytes) -> bytes:
    return contents + _CHECKSUM.pack(zlib.crc32(contents))


def program_identity(bitstream: bytes) -> int:
    """What ties a bitstream to the C program that was compiled with it."""
    return int(HEADER.unpack_from(bitstream)[3])


def read_bitstream(data: bytes, arch: Architecture, where: Location) -> list[Write]:
    """Refuses a bitstream that is damaged, or is for other hardware."""
    if len(data) < HEADER.size + _CHECKSUM.size or not data.startswith(MAGIC):
        raise NeuraError("this is not a bitstream, or it is cut short", where, _AGAIN)
    contents = data[: -_CHECKSUM.size]
    if sealed(contents) != data or (len(contents) - HEADER.size) % RECORD.size:
        raise NeuraError("the bitstream is damaged: its checksum is wrong", where, _AGAIN)
    _, version, hardware, _ = HEADER.unpack_from(data)
    if version != FORMAT_VERSION:
        cause = f"the bitstream has format version {version}, and this release {FORMAT_VERSION}"
        raise NeuraError(cause, where, "use a newer release of Neura")
    if hardware != identity(arch):
        raise NeuraError("the bitstream is for another architecture", where, _AGAIN)
    return list(RECORD.iter_unpack(contents[HEADER.size :]))
