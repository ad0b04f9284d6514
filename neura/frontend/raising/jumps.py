"""Where control goes next, as flags and values rather than edges."""

from dataclasses import dataclass, replace

from neura.frontend.raising.choices import Choice
from neura.frontend.raising.graph import Ref
from neura.frontend.raising.values import Value
from neura.isa.types import FALSE, TRUE

RETURN = "return"
"""The label of a jump out of the function, and the name of the value that it has."""


@dataclass(frozen=True)
class Jump:
    """A jump that is taken `when` a flag holds, with the registers that its target needs."""

    when: Ref
    values: dict[str, Value]


Jumps = dict[str, Jump]
"""By their targets' labels. At run time exactly one is taken, unless the run has stopped."""


def settled(jumps: Jumps) -> Jumps:
    """A jump that has no alternative is certain."""
    if len(jumps) == 1:
        return {label: replace(jump, when=TRUE) for label, jump in jumps.items()}
    return jumps


def merged(choice: Choice, yes: Jumps, no: Jumps) -> Jumps:
    never, found = Jump(FALSE, {}), {}
    for label in yes | no:
        first, second = yes.get(label, never), no.get(label, never)
        values = {
            register: choice.value(first.values.get(register), second.values.get(register))
            for register in first.values | second.values
        }
        found[label] = Jump(choice.number(first.when, second.when), values)
    return found
