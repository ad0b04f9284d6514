"""The marks for the loops that the source declares independent, and for what that leaves out."""

from collections import Counter

from xdsl.dialects.builtin import DictionaryAttr, IntegerAttr, UnitAttr
from xdsl.ir import Attribute

from neura.dialects.marks import INDEPENDENT, ORDERED
from neura.frontend.llvm.declarations import Independence
from neura.frontend.raising.graph import DraftBlock, Node, Ref, made_by


def independence_marks(body: DraftBlock) -> dict[Node, dict[str, Attribute]]:
    """The attributes of each loop and access that needs any.

    An array that is declared in a loop, or in a function that it calls, is a new one in each
    iteration. Here it is allocated once, and known by having no access outside the loop.
    """
    loops = {node: node.independence for node in body.walk() if node.independence}
    everywhere = Counter(map(_memref_of, body.walk())) if loops else Counter()
    marks: dict[Node, dict[str, Attribute]] = {}
    for loop, declared in loops.items():
        marks[loop] = {INDEPENDENT: _as_attribute(declared)}
        inside = {node: _memref_of(node) for block in loop.blocks for node in block.walk()}
        counts = Counter(inside.values())
        for node, memref in inside.items():
            is_copied = declared.copies_locals or counts[memref] == everywhere[memref]
            if node.is_partial or (memref and made_by(memref, "alloca") and is_copied):
                marks[node] = {ORDERED: UnitAttr()}
    return marks


def _memref_of(node: Node) -> Ref | None:
    """What a load or a store accesses, under any view."""
    if node.kind not in ("load", "store"):
        return None
    memref = node.operands[-1]
    return view.operands[0] if (view := made_by(memref, "collapse")) else memref


def _as_attribute(declared: Independence) -> Attribute:
    options: dict[str, Attribute] = {"lockstep": UnitAttr()} if declared.lockstep else {}
    if declared.safe_length:
        options["safe_length"] = IntegerAttr(declared.safe_length, 64)
    return DictionaryAttr(options) if options else UnitAttr()
