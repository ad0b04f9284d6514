"""The language of a file, which its name gives."""

from pathlib import PurePath

from neura.errors import Location, UsageError


def _suffix(name: str) -> str:
    return PurePath(name).suffix.lower()


def is_cpp(name: str) -> bool:
    return _suffix(name) in (".cc", ".cpp", ".cxx", ".c++")


def is_c(name: str) -> bool:
    """Whether Clang reads it: C or C++."""
    return _suffix(name) == ".c" or is_cpp(name)


def is_bitcode(name: str) -> bool:
    return _suffix(name) == ".bc"


def is_raised(name: str) -> bool:
    """Whether it becomes LLVM IR, which is then raised to loops."""
    return is_c(name) or is_bitcode(name) or _suffix(name) == ".ll"


def is_pt2(name: str) -> bool:
    return _suffix(name) == ".pt2"


def is_onnx(name: str) -> bool:
    return _suffix(name) == ".onnx"


def is_network(name: str) -> bool:
    """Whether it is a neural network, saved by PyTorch or as ONNX."""
    return is_pt2(name) or is_onnx(name)


def check_linkable(*names: str) -> None:
    """Refuses the files of one program, if there are several and one is not raised."""
    for name in names if len(names) > 1 else ():
        if not is_raised(name):
            cause = "only C, C++ and LLVM IR can be given as several files"
            raise UsageError(cause, Location(name), "name one file")


def decode_c(data: bytes) -> str:
    """The text of a C file, to be shown. Bytes that are not UTF-8 do no harm in a comment."""
    return data.decode("utf-8-sig", errors="replace")
