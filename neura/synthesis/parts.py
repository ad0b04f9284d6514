"""Which modules of the Verilog are synthesized on their own. The rest are flattened into those."""

import re

from neura.physical.components import PART_OF

BANK = "neura_sram"


def kind_of(module: str) -> str | None:
    """Its key in `PART_OF`, if it has one."""
    kind = re.sub(r"^(unit)_.*|^(array)\d+$", r"\1\2", module.removeprefix("neura_"))
    return kind if kind in PART_OF else None
