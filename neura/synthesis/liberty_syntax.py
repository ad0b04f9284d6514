"""The syntax of a Liberty file: groups that hold attributes and further groups."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from neura.errors import Location, NeuraError

MAX_DEPTH = 32

_GAP = r"(?:\s|\\\n|/\*.*?\*/|//[^\n]*)*+"
_TEXT = r'"(?:[^"\\]++|\\.)*+"'
_STATEMENT = re.compile(
    rf"""{_GAP}(?:
        (?P<close>\}}) | (?P<end>\Z) | (?P<name>\w+){_GAP}(?:
            :{_GAP}(?P<value>{_TEXT}|[^;\n{{}}"]++)
            | \((?P<arguments>(?:{_TEXT}|[^()"]++)*+)\){_GAP}(?P<open>\{{)?
        )
    )(?:{_GAP};)?""",
    re.VERBOSE | re.DOTALL,
)
_ARGUMENT = re.compile(rf'{_TEXT}|[^\s,\\"]+', re.DOTALL)
_FIX = "pass a whole Liberty file, such as NAME.lib or NAME.lib.gz"


@dataclass(slots=True)
class Group:
    """`kind (arguments) { ... }`, which starts at `offset` in the text.

    An attribute has one value if it is simple, and one for each argument if it is complex.
    """

    kind: str
    arguments: list[str]
    offset: int
    attributes: dict[str, list[str]] = field(default_factory=dict)
    groups: list["Group"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return "".join(self.arguments[:1])

    def get(self, attribute: str, default: str = "") -> str:
        return (self.attributes.get(attribute) or [default])[0]

    def each(self, *kinds: str) -> Iterator["Group"]:
        return (group for group in self.groups if group.kind in kinds)


def place_in(text: str, offset: int, file: str) -> Location:
    return Location(file, text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset))


def parse_library(text: str, file: str) -> Group:
    """The file's `library` group."""
    stack, offset = [Group("", [], 0)], 0

    def refused(cause: str, at: int) -> NeuraError:
        return NeuraError(cause, place_in(text, at, file), _FIX)

    while match := _STATEMENT.match(text, offset):
        offset, name = match.end(), match["name"]
        if match["open"]:
            stack[-1].groups.append(Group(name, _words(match["arguments"]), match.start("name")))
            stack.append(stack[-1].groups[-1])
            if len(stack) > MAX_DEPTH:
                raise refused(f"groups are nested more than {MAX_DEPTH} deep", stack[-1].offset)
        elif match["value"]:
            stack[-1].attributes[name] = [match["value"].partition("/*")[0].strip().strip('"')]
        elif name:
            stack[-1].attributes[name] = _words(match["arguments"])
        elif match["close"]:
            if not stack[1:]:
                raise refused("this '}' closes no group", match.start("close"))
            stack.pop()
        elif stack[1:]:
            raise refused(f"the file ends before this '{stack[-1].kind}' does", stack[-1].offset)
        elif library := next(stack[0].each("library"), None):
            return library
        else:
            raise refused("the file has no 'library' group", 0)
    gap = re.compile(_GAP, re.DOTALL).match(text, offset)
    assert gap is not None
    raise refused("expected an attribute or a group of Liberty", gap.end())


def without_line_comments(text: str) -> str:
    """OpenSTA does not read those that start with `//`. Every line keeps its number."""
    return re.sub(rf"({_TEXT}|/\*.*?\*/)|//[^\n]*", r"\1", text, flags=re.DOTALL)


def _words(arguments: str) -> list[str]:
    return [word.strip('"') for word in _ARGUMENT.findall(arguments)]
