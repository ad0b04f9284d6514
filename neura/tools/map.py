"""`neura-map`: maps a bare dataflow graph."""

import argparse
from collections.abc import Sequence

from neura.arch.model import Architecture
from neura.arch.reader import load_architecture
from neura.errors import Diagnostic, Location, NeuraError
from neura.files import write_bytes
from neura.mapper.bounds import Bounds, lower_bounds
from neura.mapper.check import check_mapping
from neura.mapper.exact import AT_THE_BOUND, ExactResult, map_exact
from neura.mapper.explain import explain
from neura.mapper.formats.draft import GraphFile
from neura.mapper.formats.reader import read_graph
from neura.mapper.formats.writer import mapping_json
from neura.mapper.graph import MappingError
from neura.mapper.search import map_graph
from neura.overwrites import check_outputs
from neura.progress import Progress, progress_line
from neura.tools.command import add_architecture_option, report, run

MAX_EFFORT = 100


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "neura-map",
        description="Place, schedule and route a dataflow graph on a CGRA.",
        epilog="Exit status: 0 success, 1 bad input or no mapping, 2 wrong usage.",
        allow_abbrev=False,
    )
    parser.add_argument("graph", metavar="GRAPH", help="one iteration of a loop, in JSON or DOT")
    add_architecture_option(parser)
    parser.add_argument("-o", dest="output", metavar="MAPPING.json", help="write the mapping here")
    parser.add_argument(
        "--exact", action="store_true", help="look for the least II with a SAT solver, and prove it"
    )
    parser.add_argument(
        "--effort",
        metavar="N",
        type=int,
        default=1,
        help=f"multiply the work spent on each hard II, by 1 (the default) to {MAX_EFFORT}",
    )
    parser.add_argument(
        "--seed", metavar="N", type=int, default=0, help="pick another run of the search"
    )
    options = parser.parse_args(argv)
    if not 1 <= options.effort <= MAX_EFFORT:
        parser.error(f"--effort must be from 1 to {MAX_EFFORT}")
    return run(lambda: _map(options))


def _map(options: argparse.Namespace) -> int:
    where = Location(options.graph)
    arch = load_architecture(options.architecture_spec, report)
    file = read_graph(options.graph, report, [op.name for op in arch.fused_ops])
    check_outputs(options.output)
    if file.arch is not None and options.architecture_spec is None:
        cause = f"the graph names the array {file.arch}, but it is mapped on the default one"
        report(Diagnostic("warning", cause, where, "choose the array with --architecture-spec"))
    try:
        bounds = lower_bounds(file.graph, arch)
        with progress_line() as progress:
            result = _search(file, arch, bounds, options, progress)
    except MappingError as error:
        raise NeuraError(error.diagnostic.cause, where, error.diagnostic.fix) from None

    ii = result.mapping.ii
    explanation = explain(file.graph, arch, ii, file.label)
    if options.output is not None:
        write_bytes(options.output, mapping_json(file.ids, result, bounds, explanation))
    print(f"II {ii}, bound {bounds.mii} (recurrences {bounds.rec_mii}, units {bounds.res_mii})")
    print(f"{'Optimal' if result.optimal else 'Not proved optimal'}: {result.note}.")
    if explanation.kind != "none":
        print(f"Why: {explanation.cause}.\nTo lower it: {explanation.fix}.")
    return 0


def _search(
    file: GraphFile,
    arch: Architecture,
    bounds: Bounds,
    options: argparse.Namespace,
    progress: Progress,
) -> ExactResult:
    graph, effort, seed = file.graph, options.effort, options.seed
    if bounds.mii > arch.ctrl_mem_items:
        why = explain(graph, arch, bounds.mii, file.label)
        cause = f"the loop needs II {bounds.mii}, which the control memory cannot hold: {why.cause}"
        raise MappingError(cause, fix=why.fix)
    if options.exact:
        return map_exact(graph, arch, effort=effort, seed=seed, progress=progress)
    mapping = map_graph(graph, arch, effort=effort, seed=seed, progress=progress)
    check_mapping(graph, arch, mapping)
    if mapping.ii == bounds.mii:
        return ExactResult(mapping, True, AT_THE_BOUND)
    return ExactResult(mapping, False, "no lower II was refuted; --exact tries to")
