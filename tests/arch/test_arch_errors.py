"""Each fault in an architecture file gives its place, its cause and a way out."""

import pytest

from neura.arch.reader import parse_architecture
from neura.errors import NeuraError

ARRAY = "per_cgra_defaults:\n  "
TILE = "tile_defaults:\n  "
LAUGHS = "simulator:\n- &a0 [x]\n" + "".join(
    f"- &a{n + 1} [{', '.join([f'*a{n}'] * 10)}]\n" for n in range(9)
)
MERGES = "simulator:\n- &a0 {}\n" + "".join(f"- &a{n + 1} {{<<: *a{n}}}\n" for n in range(2000))

CASES = [
    ("suport_counter: true", "1:1", "unknown key", "did you mean 'support_counter'?"),
    (ARRAY + "colums: 2", "2:3", "unknown key 'colums'", "did you mean 'columns'?"),
    ("colums: 2", "1:1", "unknown key", "'columns'? It goes under 'per_cgra_defaults'"),
    (ARRAY + "zzz: 2", "2:3", "unknown key", "the keys here are rows, columns"),
    ("rows: 2", "1:1", "does not belong at the top level", "under 'per_cgra_defaults'"),
    (ARRAY + "support_counter: no", "2:3", "does not belong in", "put it at the top level"),
    ("extensions:\n  support_counter: no", "2:3", "does not belong", "at the top level"),
    (TILE + "existence: no", "2:3", "does not belong", "in an entry of 'tile_overrides'"),
    (ARRAY + "rows: 2\n  Rows: 3", "3:3", "already given on line 2", "keep one"),
    ("cgra_defaults:\nper_cgra_defaults:", "2:1", "line 1, as 'cgra_defaults'", "keep one"),
    (ARRAY + "rows: 0", "2:9", "must be from 1 to 64, found '0'", "range"),
    (ARRAY + "rows: 1000000", "2:9", "must be from 1 to 64", "range"),
    (ARRAY + "rows: " + "9" * 5000, "2:9", "must be from 1 to 64", "range"),
    (ARRAY + "rows: 010", "2:9", "ambiguous", "without the leading 0"),
    (ARRAY + "rows: 1:30", "2:9", "a whole number, found '1:30'", "digits"),
    (ARRAY + "rows: 2.5", "2:9", "a whole number", "digits"),
    (ARRAY + "rows: yes", "2:9", "a whole number, found 'yes'", "digits"),
    (ARRAY + "rows: [4]", "2:9", "found a list", "digits"),
    (ARRAY + "rows:", "2:8", "found nothing", "digits"),
    (ARRAY + "rows:4", "2:3", "must be keys with values", "a space after the colon"),
    (ARRAY + "ctrl_mem_items: 1025", "2:19", "from 1 to 1024", "range"),
    (ARRAY + "base_topology: tours", "2:18", "unknown topology", "did you mean 'torus'?"),
    (ARRAY + "base_topology: cube", "2:18", "unknown topology", "choose from mesh"),
    (TILE + "num_registers: -8", "2:18", "from 0 to 1024", "range"),
    (TILE + "fu_types: [add, mull]", "2:19", "unknown unit 'mull'", "did you mean 'mul'?"),
    (TILE + "fu_types: [add mul]", "2:14", "unknown unit", "'[a, b]'"),
    (TILE + "fu_types: [[add]]", "2:14", "the name of a unit", "choose from add"),
    (TILE + "fu_types: add", "2:13", "must be a list", "[add, mul]"),
    (TILE + "fu_types:", "2:12", "must be a list", "[add, mul]"),
    ("fu_latencies: {mull: 2}", "1:16", "unknown key", "did you mean 'mul'?"),
    ("fu_latencies: {mul: 0}", "1:21", "from 1 to 128", "range"),
    ("link_defaults: {latency: 0}", "1:26", "from 1 to 128", "range"),
    ("cycle_costs: {launch: -1}", "1:23", "from 0 to 1000000", "range"),
    ("support_counter: maybe", "1:18", "true or false", "write"),
    ("novel: 1\nformat_version: 2", "2:17", "format_version 2", "upgrade"),
    ("tile_overrides: {tile_x: 0}", "1:17", "must be a list", "- {tile_x"),
    ("tile_overrides:\n- tile_x: 0\n- tile_y: 0", "2:3", "has no 'tile_y'", "first line"),
    (
        ARRAY + "{rows: 1, columns: 1}\ntile_overrides: [{tile_x: 0, tile_y: 0, existence: no}]",
        "3:1",
        "remove every tile",
        "at least one",
    ),
    (
        "link_overrides:\n- {src_tile_x: 1, src_tile_y: 2, dst_tile_x: 1, dst_tile_y: 2}",
        "2:3",
        "tile (1, 2) to itself",
        "two different tiles",
    ),
    ("- 1", "1:1", "the file must be keys with values", "key: value"),
    ("[a]: 1", "1:1", "a key must be a name", "name: value"),
    ("per_cgra_defaults:\n\trows: 2", "2:1", "tab", "spaces"),
    (TILE + "fu_types: [add\nsimulator: 1", "3:10", "starts on line 2", "brackets"),
    ("{}\n---\n{}", "3:1", "more than one YAML document", "---"),
    (ARRAY + "rows:\u00a02\n  columns: 2", "2:8", "no-break space", "plain space"),
    ("per_cgra_defaults:\n\u00a0\u00a0rows: 2", "2:1", "no-break space", "plain space"),
    ("support_counter:\u00a0no\n\n# x\nsimulator: 1", "1:17", "no-break space", "plain space"),
    ("```yaml\n{}\n```", "1:1", "Markdown code fence", "remove"),
    (ARRAY + "base_topology: ｍｅｓｈ", "2:18", "unknown topology", "did you mean 'mesh'?"),
    ("a: \0", "1:4", "U+0000", "remove it"),
    ("simulator: !!python/name:os.getcwd", "1:12", "tag", "without a tag"),
    ("simulator: *none", "1:12", "alias '*none'", "earlier value"),
    ("simulator: &me [*me]", "1:17", "alias '*me'", "outside this one"),
    ("simulator: [&a 1, &a 2]", "1:19", "defined twice", "name of its own"),
    ("<<: 3", "1:1", "merges keys with values", "*name"),
    ("[" * 500, "1:33", "limit of 32 levels", "brackets"),
    ("- " * 100_000, "1:65", "limit of 32 levels", "brackets"),
    (MERGES, "32:13", "limit of 32 levels", "brackets"),
    (LAUGHS, "8:13", "over 500,000 values", "tile_defaults"),
]


@pytest.mark.parametrize(("text", "place", "cause", "fix"), CASES, ids=[c[0][:60] for c in CASES])
def test_error(text: str, place: str, cause: str, fix: str) -> None:
    with pytest.raises(NeuraError) as raised:
        parse_architecture(text, "a.yaml")
    diagnostic = raised.value.diagnostic
    assert str(diagnostic.where) == f"a.yaml:{place}"
    assert cause in diagnostic.cause
    assert fix in (diagnostic.fix or "")
    assert len(diagnostic.cause) < 200
