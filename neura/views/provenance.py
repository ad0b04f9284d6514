"""What the compiler knows of a bundle's origin, and the bundle's files do not hold."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePath

from xdsl.dialects.builtin import ModuleOp

from neura.analysis.tasks import Task, describe_tasks
from neura.errors import HostRemark
from neura.frontend.context import NeuraContext
from neura.isa.host import HostProgram


@dataclass(frozen=True)
class Provenance:
    """Where the parts of a bundle came from, and why they are where they are.

    `source` is the program as it was read. `owners` has the task of each statement of the host
    program's body, and `names` what the source calls the host's variables. `passed_over` says for
    an array why work went elsewhere. `texts` has the program's other files, by their names.
    """

    source: HostProgram
    tasks: tuple[Task, ...]
    owners: tuple[str, ...]
    names: Mapping[int, str]
    host_remarks: tuple[HostRemark, ...] = ()
    passed_over: Mapping[int, str] = field(default_factory=dict)
    texts: Mapping[str, str] = field(default_factory=dict)


def provenance_of(
    ctx: NeuraContext, module: ModuleOp, host: HostProgram, source: HostProgram
) -> Provenance:
    """`host` is what `generate-code` has made of the mapped `module`, before it is written."""
    remarks = (x for x in (*ctx.diagnostics, *ctx.host_choices) if isinstance(x, HostRemark))
    return Provenance(
        source,
        describe_tasks(module, ctx.names),
        tuple(statement.task for statement in host.body),
        host.names,
        tuple(remarks),
        ctx.passed_over,
        _by_name(ctx.texts),
    )


def _by_name(texts: Mapping[str, str]) -> dict[str, str]:
    """A bundle's locations have no folders, so different files of one name are left out."""
    found: dict[str, set[str]] = defaultdict(set)
    for path, text in texts.items():
        found[PurePath(path).name].add(text)
    return {name: alike.pop() for name, alike in found.items() if len(alike) == 1}
