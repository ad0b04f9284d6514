"""The trees that lists of directives make of one stage."""

from collections.abc import Iterator
from dataclasses import replace

from neura.schedule.apply import DirectiveContext, apply
from neura.schedule.directives import Directive
from neura.schedule.tree import Body, Loop, Refusal, bodies_of, loops_in, walk

Directives = tuple[Directive, ...]


class Trees:
    """A memo of a stage's trees, so that lists that begin alike share their work.

    `fixed` names the loops that the user has scheduled. `work` counts the statements looked at.
    """

    def __init__(
        self, stage: str, body: Body, setting: DirectiveContext, fixed: frozenset[str]
    ) -> None:
        self.stage, self.written, self.setting, self.fixed = stage, body, setting, fixed
        self.work = 0
        self._checked: dict[Directives, Body | None] = {(): body}
        self._drafts: dict[Directives, Body | None] = {}

    def body(self, directives: Directives, checks: bool = True) -> Body | None:
        """None if a directive is refused. Without `checks`, the dependences may be ignored."""
        if directives in self._checked:
            return self._checked[directives]
        memo = self._checked if checks else self._drafts
        if directives not in memo:
            body = self.body(directives[:-1], checks)
            if body is not None:
                try:
                    body = apply(body, directives[-1], replace(self.setting, checks=checks))
                    self.work += sum(1 for _ in walk(body))
                except Refusal:
                    body = None
            memo[directives] = body
        return memo[directives]

    def loops(self, directives: Directives) -> list[Loop]:
        return loops_in(self.body(directives) or ())

    def chains(self, directives: Directives) -> list[tuple[Loop, ...]]:
        return list(chains_in(self.body(directives) or ()))

    def is_free(self, name: str) -> bool:
        """Whether the search may change the loop."""
        return bool(name) and not any(
            name == fixed or name.startswith(f"{fixed}_") for fixed in self.fixed
        )


def chains_in(body: Body, around: tuple[Loop, ...] = ()) -> Iterator[tuple[Loop, ...]]:
    """For each innermost loop that has a name, the loops from the outermost down to it."""
    for statement in body:
        chain = (*around, statement) if isinstance(statement, Loop) else around
        if isinstance(statement, Loop) and statement.name and not loops_in(statement.body):
            yield chain
        for inner in bodies_of(statement):
            yield from chains_in(inner, chain)
