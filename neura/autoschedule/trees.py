"""The trees that lists of directives make of one stage."""

from collections.abc import Iterator
from dataclasses import replace

from neura.schedule.apply import DirectiveContext, apply
from neura.schedule.directives import Directive
from neura.schedule.tree import Body, Compute, Loop, Refusal, bodies_of, loops_in, walk

Directives = tuple[Directive, ...]

_CHECKED = ("interchange", "unroll_and_jam", "unroll_masked", "wavefront", "interleave")
_SHOWS_IN_OUTLINE = (
    *("hoist", "keep_accumulators", "keep_recurrences", "keep_windows"),
    *("fuse_units", "reduce_strength"),
)


class Trees:
    """A memo of a stage's trees, so that lists that begin alike share their work.

    `fixed` names the loops that the user has scheduled. `work` counts the statements looked at.
    """

    def __init__(
        self, stage: str, body: Body, setting: DirectiveContext, fixed: frozenset[str]
    ) -> None:
        self.stage, self.written, self.setting, self.fixed = stage, body, setting, fixed
        self.work = 0
        self._checked: dict[tuple[Body, Directive], Body | None] = {}
        self._drafts: dict[tuple[Body, Directive], Body | None] = {}

    def body(self, directives: Directives, checks: bool = True) -> Body | None:
        """None if a directive is refused. Without `checks`, the dependences may be ignored."""
        body: Body | None = self.written
        for directive in directives:
            if body is not None:
                body = self._after(body, directive, checks)
        return body

    def _after(self, body: Body, directive: Directive, checks: bool) -> Body | None:
        """The same tree if nothing changes, so that what follows is not worked out again."""
        if (key := (body, directive)) in self._checked:
            return self._checked[key]
        memo = self._checked if checks or directive.kind not in _CHECKED else self._drafts
        if key not in memo:
            try:
                new = apply(body, directive, replace(self.setting, checks=checks))
                self.work += sum(1 for _ in walk(new))
                if new is not body and directive.kind in _SHOWS_IN_OUTLINE:
                    new = body if _outline(new) == _outline(body) else new
                memo[key] = new
                if directive.kind == "forward":
                    memo[new, directive] = new
            except Refusal:
                memo[key] = None
        return memo[key]

    def forget_all_but(self, directives: Directives) -> None:
        """Frees the trees that are not on the way to that of `directives`."""
        way = {(self.body(directives[:n]), step) for n, step in enumerate(directives)}
        self._checked = {key: tree for key, tree in self._checked.items() if key in way}
        self._drafts = {}

    def effective(self, directives: Directives) -> Directives:
        """Those that change something."""
        bodies = [self.body(directives[:n], checks=False) for n in range(len(directives) + 1)]
        return tuple(x for x, old, new in zip(directives, bodies, bodies[1:]) if new is not old)

    def loops(self, directives: Directives) -> list[Loop]:
        return loops_in(self.body(directives) or ())

    def chains(self, directives: Directives) -> list[tuple[Loop, ...]]:
        return list(chains_in(self.body(directives) or ()))

    def is_free(self, name: str) -> bool:
        """Whether the search may change the loop."""
        return bool(name) and not any(
            name == fixed or name.startswith(f"{fixed}_") for fixed in self.fixed
        )


def _outline(body: Body) -> list[object]:
    """The kinds of the statements, and how they nest."""
    return [
        statement.opcode
        if isinstance(statement, Compute)
        else (type(statement), *map(len, bodies_of(statement)))
        for statement in walk(body)
    ]


def chains_in(body: Body, around: tuple[Loop, ...] = ()) -> Iterator[tuple[Loop, ...]]:
    """For each innermost loop that has a name, the loops from the outermost down to it."""
    for statement in body:
        chain = (*around, statement) if isinstance(statement, Loop) else around
        if isinstance(statement, Loop) and statement.name and not loops_in(statement.body):
            yield chain
        for inner in bodies_of(statement):
            yield from chains_in(inner, chain)
