"""The links of an array, with the layers of multiplexers by which a value makes several hops."""

from collections.abc import Iterator

from neura.arch.model import Architecture, Coord, Link
from neura.encoding.control_word import FIRST_ROUTED_PLACE, ControlWord, neighbours
from neura.hardware.verilog.text import Signal, concatenation, instance, sized, tile_name


def link_name(source: Coord, target: Coord) -> str:
    """What the target reads."""
    return "link_{}_{}_to_{}_{}".format(*source, *target)


def driven_name(array: Architecture, source: Coord, target: Coord) -> str:
    """What the source drives."""
    link = array.link_between[source, target]
    is_plain = link.latency == 1 and not _feeding(array, link)
    return link_name(source, target) + ("" if is_plain else "_driven")


def passes_name(at: Coord) -> str:
    """The tile's `passes`: for each of its links, the source of the route if that passes on."""
    return f"{tile_name(at)}_passes"


def _feeding(array: Architecture, link: Link) -> dict[int, Link]:
    """The links whose values this one can pass on, by their ports on its tile."""
    if array.hops_per_cycle == 1 or link.latency > 1:
        return {}
    heard = (array.link_between[other, link.source] for other in neighbours(array)[link.source][0])
    return {port: other for port, other in enumerate(heard) if other.latency == 1}


def links(array: Architecture, word: ControlWord) -> Iterator[str]:
    """A tile registers what it drives, which is the first cycle of a link's latency.

    Further hops come after that register: in the next cycle a link shows what another holds.
    """
    width, layers = word.sizes.data_width, range(1, array.hops_per_cycle)
    for link in array.links:
        names = (_layer(array, link, hops) for hops in range(array.hops_per_cycle))
        own = driven_name(array, link.source, link.target), link_name(link.source, link.target)
        yield from (Signal(name, width).declaration() for name in dict.fromkeys((*own, *names)))
    for link in array.links:
        name, driven = link_name(link.source, link.target), _layer(array, link, 0)
        if link.latency > 1:
            sizes = {"WIDTH": width, "CYCLES": link.latency - 1}
            connected = {"in": driven, "out": name}
            yield instance("neura_delay", f"{name}_delay", ("clk", "advance"), connected, sizes)
        if not (feeding := _feeding(array, link)):
            continue
        yield from _choice(array, link, list(feeding), word)
        for hops in layers:
            connected = {
                "chosen": f"{name}_chosen",
                "incoming": concatenation([_layer(array, x, hops - 1) for x in feeding.values()]),
                "own": driven,
                "link": _layer(array, link, hops),
            }
            yield instance(
                "neura_hop", f"{name}_hop{hops}", (), connected, {"SOURCES": len(feeding)}
            )


def _layer(array: Architecture, link: Link, hops: int) -> str:
    """What the link shows, if its value has made at most so many hops before it."""
    name = link_name(link.source, link.target)
    if not hops or not _feeding(array, link):
        return driven_name(array, link.source, link.target)
    return name if hops == array.hops_per_cycle - 1 else f"{name}_after{hops}"


def _choice(array: Architecture, link: Link, ports: list[int], word: ControlWord) -> Iterator[str]:
    route = Signal(passes_name(link.source), word.field("link_source").bits)
    source = route.part(neighbours(array)[link.source][1].index(link.target))
    tests = [f"{source} == {sized(FIRST_ROUTED_PLACE + port, route.bits)}" for port in ports]
    name = link_name(link.source, link.target)
    yield Signal(f"{name}_chosen").times(len(ports)).declaration()
    connected = {"in": concatenation(tests), "out": f"{name}_chosen"}
    yield instance(
        "neura_delay", f"{name}_choice", ("clk", "advance"), connected, {"WIDTH": len(ports)}
    )
