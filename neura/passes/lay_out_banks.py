"""The pass `lay-out-banks`."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from neura.banks.places import place_locals
from neura.frontend.context import NeuraContext
from neura.passes.base import Pass, functions


@dataclass(frozen=True)
class LayOutBanks(Pass):
    """Gives each local buffer an address, and strides that spread its accesses over the banks.

    Before:  %a = neura.local array 0 : memref<16x16xi32>
    After:   %a = neura.local array 0 at 1028 strides [17, 1] : memref<16x16xi32>

    Buffers that are never in use together may share bytes. The mapper then knows which accesses
    would meet in a bank, and keeps those in different cycles.
    """

    name = "lay-out-banks"

    def run(self, ctx: NeuraContext, module: ModuleOp) -> None:
        for function in functions(module):
            place_locals(function, ctx.architecture)
