"""The register files that the tiles of a row share, and the tiles' ports to them."""

from collections.abc import Iterator

from neura.arch.model import REGISTERS_PER_FILE, Architecture, Coord
from neura.arch.units import MEMORY_UNITS
from neura.encoding.control_word import ControlWord
from neura.hardware.verilog.text import Signal, concatenation, instance, sized, tile_name


def outputs(word: ControlWord) -> list[Signal]:
    """What a tile tells each shared file, named as that file's ports are."""
    registers = (Signal(f"{use}_registers", 3) for use in ("write", "read"))
    return [
        Signal("writes"),
        Signal("is_late"),
        *registers,
        Signal("values", word.sizes.data_width),
    ]


def files_in(array: Architecture, row: int) -> int:
    return array.shared_in.get(row, 0) // REGISTERS_PER_FILE


def read_values(array: Architecture, at: Coord, word: ControlWord) -> str:
    """What the files of the tile's row read, for its port `shared_reads`."""
    names = [_name(at[1], file) + "_read" for file in range(files_in(array, at[1]))]
    return concatenation(names or [sized(0, word.sizes.data_width)])


def _name(row: int, file: int) -> str:
    return f"row_{row}_file_{file}"


def declarations(array: Architecture, word: ControlWord) -> Iterator[str]:
    for row in array.shared_in:
        for file in range(files_in(array, row)):
            yield Signal(f"{_name(row, file)}_read", word.sizes.data_width).declaration()


def shared_files(array: Architecture, word: ControlWord) -> Iterator[str]:
    for row in array.shared_in:
        tiles = [tile for tile in array.tiles if tile.at[1] == row]
        names = [tile_name(tile.at) for tile in tiles]
        loads = (unit for tile in tiles for unit in tile.units & MEMORY_UNITS)
        is_late = any(array.latency(unit) == 1 for unit in loads)
        for file in range(files_in(array, row)):
            connected = {
                port.name: concatenation([f"{name}_shared_{port.part(file)}" for name in names])
                for port in outputs(word)
            }
            connected["loaded"] = concatenation([f"{name}_shared_loaded" for name in names])
            connected["read_value"] = f"{_name(row, file)}_read"
            sizes = {"TILES": len(tiles), "LATE_LOADS": f"1'b{int(is_late)}"}
            yield instance(
                "neura_shared_file", _name(row, file), ("clk", "advance"), connected, sizes
            )
