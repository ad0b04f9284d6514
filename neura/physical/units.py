"""A unit's figures at any width and latency, from the few at which it was synthesized."""

import math

from neura.arch.fused import FusedOp, Part, bits_of
from neura.arch.model import Architecture
from neura.encoding.sizes import sizes_of
from neura.physical.technology import Technology, UnitFigures

_GROWTH = (2, 2, 1.15)
"""What twice the width does to the area, the flip-flops and the delay of a unit known at one."""


def unit_figures(
    unit: str, latency: int, arch: Architecture, technology: Technology
) -> UnitFigures | None:
    """None if it has no circuit."""
    width = sizes_of(arch).data_width
    declared = (op for array in arch.arrays for op in array.fused_ops if op.name == unit)
    if fused := next(declared, None):
        return _fused(fused, width, latency, technology)
    return _at(technology.units[unit], width, latency) if unit in technology.units else None


def _at(known: list[UnitFigures], width: float, latency: int) -> UnitFigures:
    """The width with the most latencies gives the curve, and another width scales it."""
    widths = [each.width for each in known]
    usual = max(widths, key=widths.count)
    curve = sorted(each for each in known if each.width == usual)
    found, doublings = _on_curve(curve, latency), math.log2(width / usual)
    ratios: tuple[float, ...] = _GROWTH
    if others := [each for each in known if each.width != usual]:
        other = min(
            others, key=lambda x: (abs(math.log2(x.width / width)), abs(x.latency - latency))
        )
        beside = _on_curve(curve, other.latency)
        ratios = tuple(x / y if x and y else z for x, y, z in zip(other[2:], beside[2:], ratios))
        doublings /= math.log2(other.width / usual)
    return UnitFigures(width, latency, *(x * y**doublings for x, y in zip(found[2:], ratios)))


def _on_curve(curve: list[UnitFigures], latency: float) -> UnitFigures:
    """Area is linear in the latency, and the delay in its inverse.

    Stages past the last that was synthesized add their flip-flops, and shorten nothing.
    """
    if not curve[1:]:
        return curve[0]
    after = next((n for n, each in enumerate(curve) if n and each.latency >= latency), -1)
    low, high = curve[after - 1], curve[after]
    along = (latency - low.latency) / (high.latency - low.latency)
    inverse = min((1 / latency - 1 / low.latency) / (1 / high.latency - 1 / low.latency), 1)
    return UnitFigures(
        low.width,
        latency,
        max(low.area + along * (high.area - low.area), min(low.area, high.area) / 2),
        max(low.flops + along * (high.flops - low.flops), 0),
        max(low.ns + inverse * (high.ns - low.ns), min(low.ns, high.ns)),
    )


def _fused(op: FusedOp, width: int, latency: int, technology: Technology) -> UnitFigures | None:
    """The sum of its parts, each at the bits that it needs."""
    if not {"logic", *(part.unit for part in op.parts)} <= technology.units.keys():
        return None
    units = technology.units
    area = sum(_at(units[x.unit], _width_of(x, width), 1).area for x in op.parts)
    wires, staged = _at(units["logic"], width, 1), _at(units["logic"], width, latency)
    picoseconds = op.longest_path(lambda x: round(1000 * (_at(units[x], width, 1).ns - wires.ns)))
    ns = wires.ns + max(picoseconds, 0) / 1000 / latency
    return UnitFigures(width, latency, area + staged.area - wires.area, staged.flops, ns)


def _width_of(part: Part, width: int) -> float:
    """Of the plain unit that is as large as the part.

    A multiplier grows with its partial products. One of n bits has n (n + 1) / 2 of them, since it
    drops the upper half of its result; a product of two lanes keeps all of its own.
    """
    bits = bits_of(part, width)
    if part.unit != "mul":
        return bits
    left, right = (bits_of(factor, width) for factor in part.operands)
    products = sum(min(left, bits - row) for row in range(right))
    return (math.sqrt(1 + 8 * products) - 1) / 2
