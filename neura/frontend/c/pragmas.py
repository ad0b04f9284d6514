"""Finds the pragmas that declare a loop's iterations independent, in preprocessed C.

Clang drops them without OpenMP's runtime, or refuses them where gcc does not, so it is not asked.
A pragma that is not understood in full is left out, which only keeps the loop in order.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from neura.frontend.llvm.debug_info import plain_path
from neura.frontend.llvm.declarations import Independence, LoopsByLine

_DECLARING = re.compile(rb"^\s*#pragma (?:GCC ivdep|ivdep|omp |clang _?\w+ .*assume_safety)", re.M)
_MARKER = re.compile(r'# (\d+) "(.*)"[ \d]*')
_TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[\w$]+|\S""")
_FOR_VECTORS = re.compile(r"(GCC\s+)?ivdep\b|clang\s+[l_]oop\b.*\(\s*assume_safety\s*\)")
"""`loop` has been misspelt to hide it from Clang."""
_CLAUSE = re.compile(r"[\s,]*(\w+)\s*(?:\(((?:[^()]|\([^()]*\))*)\))?")
_ORDERING = re.compile(r"omp\s+(atomic|critical|ordered|scan|threadprivate|flush)\b")

_LOOPS = frozenset(("for", "simd", "loop", "distribute"))
_TEAMS = frozenset(("parallel", "teams"))
_COPYING = frozenset(("private", "firstprivate", "lastprivate", "linear", "reduction"))
_HARMLESS = frozenset(
    (
        *("target", "shared", "default", "schedule", "nowait", "proc_bind", "order", "map"),
        *("simdlen", "aligned", "nontemporal", "num_threads", "num_teams", "thread_limit"),
    )
)
_HARMFUL = (("num_threads", "1"), ("default", "private"), ("default", "firstprivate"))


def declarations_in(texts: Sequence[bytes]) -> LoopsByLine:
    """`texts` are the files of one program, as `clang -E` prints them."""
    if not any(map(_DECLARING.search, texts)):
        return {}
    files = [list(_tokens(text.decode("latin-1"))) for text in texts]
    # Any loop may reach such a construct through a call, and it lets iterations share memory.
    pragmas = (token[1:] for tokens in files for token, _ in tokens if token[0] == "#")
    with_openmp = not any(map(_ORDERING.match, pragmas))
    found: dict[tuple[str, int], list[Independence | None]] = {}
    for tokens in files:
        for line, loops in _loops_by_line(tokens, with_openmp).items():
            # Two files may read one header in different ways.
            found[line] = loops if found.get(line, loops) == loops else []
    return {line: loops for line, loops in found.items() if any(loops)}


def _tokens(text: str) -> Iterator[tuple[str, tuple[str, int]]]:
    """Each with its file and line. A pragma is one token: `#` and its words."""
    file, number = "", 0
    for line in text.split("\n"):
        if marker := _MARKER.fullmatch(line):
            name = marker[2].encode("latin-1").decode("unicode_escape").encode("latin-1")
            file, number = plain_path(os.fsdecode(name)), int(marker[1])
            continue
        if line.lstrip().startswith("#pragma"):
            yield "#" + line.lstrip().removeprefix("#pragma").strip(), (file, number)
        else:
            yield from ((token, (file, number)) for token in _TOKEN.findall(line))
        number += 1


def _loops_by_line(
    tokens: Sequence[tuple[str, tuple[str, int]]], with_openmp: bool
) -> dict[tuple[str, int], list[Independence | None]]:
    found: dict[tuple[str, int], list[Independence | None]] = defaultdict(list)
    pending: Independence | None = None
    team: Independence | None = None
    """What the last `omp parallel` in this function says, which an `omp for` builds on."""
    braces = team_braces = 0
    for n, (token, line) in enumerate(tokens):
        following = tokens[n + 1][0] if n + 1 < len(tokens) else ""
        if token in ("for", "while", "do"):
            found[line].append(pending)
            pending = None
        elif token[0] == "#" and _FOR_VECTORS.match(token[1:]):
            pending = pending or Independence(lockstep=True)
        elif token.startswith("#omp ") and with_openmp:
            clauses = _CLAUSE.findall(token.removeprefix("#omp "))
            words = {word for word, _ in clauses}
            if not words.isdisjoint(_LOOPS):
                has_own_team = words & _TEAMS or words & _LOOPS == {"simd"}
                pending = _with_clauses(Independence() if has_own_team else team, clauses)
            elif not words.isdisjoint(_TEAMS):
                team, team_braces = _with_clauses(Independence(copies_locals=True), clauses), braces
        elif token[0] != "#" and ":" not in (token, following):  # A label may stand between.
            pending = None
            braces += (token == "{") - (token == "}")
            if token == "}" and braces <= team_braces:
                team = None
    return found


def _with_clauses(
    found: Independence | None, clauses: Sequence[tuple[str, str]]
) -> Independence | None:
    """Adds the words of an OpenMP directive, each with what it has in brackets."""
    if found is None:
        return None
    for word, argument in ((word, argument.strip()) for word, argument in clauses):
        is_count = bool(re.fullmatch(r"[1-9]\d{0,8}", argument))
        if word == "simd":
            found = replace(found, lockstep=True)
        elif word == "collapse":
            found = replace(found, depth=int(argument) if is_count else 1)
        elif word == "safelen" and is_count:
            found = replace(found, safe_length=int(argument))
        elif word in _COPYING:
            listed = argument.partition(":")[0] if word == "linear" else argument.split(":", 1)[-1]
            names = (name.strip() for name in listed.split(","))
            found = replace(found, copied=found.copied.union(names))
        elif word not in _LOOPS | _TEAMS | _HARMLESS or (word, argument) in _HARMFUL:
            return None
    # A safe length counts the iterations of the whole nest, and not those of one of its loops.
    is_collapsed = any(word == "collapse" for word, _ in clauses)
    return None if found.safe_length and is_collapsed else found
