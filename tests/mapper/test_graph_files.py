"""The readers of graphs. NEURA_FUZZ_EXAMPLES sets the number of damaged files."""

import json
import os
import random
import re
from contextlib import suppress

import pytest
from mapper_cases import mesh, random_graph

from neura.errors import NeuraError
from neura.mapper.bounds import lower_bounds
from neura.mapper.explain import explain
from neura.mapper.formats.reader import parse_graph
from neura.mapper.graph import Edge, MappingError

EXAMPLES = int(os.environ.get("NEURA_FUZZ_EXAMPLES", "400"))

DOT = r"""/* A sum. */ strict DiGraph "the loop" {
  rankdir=LR; graph [label=x]
  # one
  node [shape=box]
  i [opcode=phi]; "a \"b" [label="(3) " + "load"]  // two
  subgraph cluster_0 { node [fu=mul]; m; nodes [label=<<b>x</b>>] }
  add5
  i:out:s -> "a \"b" -> {m nodes} -> add5 [operand=0]
  { edge [distance=2, kind=order] add5 -> i [delay=0] }
  add5 -> add5; add5 -> add5 [distance="1"];
}
"""


def read(text):
    warnings = []
    return parse_graph(text, "g", warnings.append), [str(warning) for warning in warnings]


def as_json(graph):
    nodes = [{"id": k, "op": node.op, "fu": node.unit} for k, node in enumerate(graph.nodes)]
    edges = [
        {"from": e.source, "to": e.target, "distance": e.distance, "kind": e.kind, "delay": e.delay}
        for e in graph.edges
    ]
    return json.dumps({"nodes": nodes, "edges": edges}, indent=1)


def as_dot(graph):
    nodes = [f"{k} [op={node.op} fu={node.unit or 'any'}]" for k, node in enumerate(graph.nodes)]
    edges = [
        f"{e.source} -> {e.target} [distance={e.distance}, kind={e.kind}, delay={e.delay}]"
        for e in graph.edges
    ]
    return "\n".join(["digraph {", *nodes, *edges, "}"])


def test_the_dot_language():
    file, warnings = read(DOT)
    assert file.ids == ("i", 'a "b', "m", "nodes", "add5")
    assert [node.unit for node in file.graph.nodes] == [None, "mem", "mul", "mul", "add"]
    plain = [Edge(a, b) for a, b in [(0, 1), (1, 2), (1, 3), (2, 4), (3, 4)]]
    assert file.graph.edges == (*plain, Edge(4, 0, 2, "order", 0), Edge(4, 4, 1))
    assert warnings == []


@pytest.mark.parametrize(
    ("node", "unit"),
    [
        ("n [opcode=shra]", "shift"),
        ('Node12getelementptr [shape=record, label="(12) getelementptr"]', None),
        ("Node3fmul", "fmul"),
        (r'"Op_5" [label="5,\nOSTORE, BB=2"]', "mem"),
        ('n [op="arith.addf"]', "fadd"),
        ('n [label="%5 = trunc i64 %4"]', "type_conv"),
        ("load_indexed_2", "mem_indexed"),
        ("load [op=mul]", "mul"),
        ("n [op=load, fu=any]", None),
        ('n [label="%add = fadd float %mul, %0"]', "fadd"),
        ('add [label="(4) %mul = shl nsw i32 %i, 4"]', "shift"),
        ('n [label="store float %add, ptr %max, align 4"]', "mem"),
        ('n [label="br i1 %cmp, label %for.inc, label %exit"]', None),
        ('n [label="%add = tail call float @llvm.fmuladd.f32(float %a)"]', "fmul_fadd"),
        ('n [label="%t = call float @llvm.trunc.f32(float %a)"]', "trunc"),
        ('n [label="%div = call float @sqrtf(float %a)"]', "sqrt"),
        (r'n [label="%sub = \"arith.maxnumf\"(%a, %b)"]', "cmp"),
        ('n [label="store float %call, ptr @sin"]', "mem"),
        ('n [label="(5) llvm.trunc.f32_0"]', "trunc"),
        ('n [label="(5) expf_0"]', "exp"),
        ('n [op="math.trunc"]', "trunc"),
        ('n [op="math.rsqrt"]', "sqrt"),
        ('n [label="add = max(a, b)"]', "cmp"),
        ('n [label="name=add op=fmul"]', "fmul"),
        ('n [shape=record, label="{<input> x|fmul|<output> y}"]', "fmul"),
        ('n [shape=record, label="<add> load"]', "mem"),
        ("n [label=<<b>load</b> &lt;4&gt;>]", "mem"),
        ("Node5fmul [label=×]", "fmul"),
        ("Node3exp2_0", "exp2"),
        ("n [opcode=SRA]", "shift"),
        ("n [opcode=mulu_half_hi]", "mul"),
    ],
)
def test_units_are_inferred_from_names(node, unit):
    file, warnings = read(f"digraph {{ {node} }}")
    assert (file.graph.nodes[0].unit, warnings) == (unit, [])


@pytest.mark.parametrize(
    ("node", "unit", "warning"),
    [
        ('n [label="mul add"]', "mul", "guessing the op mul for 'mul add'"),
        ('n [label="kernel in for.inc"]', "add", "guessing the op inc"),
        ('n [label="kernel, block=for.inc"]', "add", "guessing the op inc"),
        ('n [label="max_pool"]', "cmp", "guessing the op max"),
        ('n [label="add f32"]', "fadd", "guessing the op fadd"),
        ("f_add", "add", "guessing the op add"),
        ('n [op="complex.mul"]', "mul", "guessing the op mul"),
        ('load1 [label="max"]', "cmp", "guessing the op max"),
        ('n [label="%add"]', "add", "guessing the op add"),
        ('n [label="add = a * b"]', None, "no unit is known"),
        ('add [label="%add = atomicrmw add ptr %p"]', None, "no unit is known for 'atomicrmw'"),
        ('n [label="%r = call i32 @add(i32 %a)"]', None, "no unit is known for 'call add'"),
        (r'n [label="%a = add i32 %x, 1\l%b = mul i32 %a, 2"]', None, "no unit is known"),
        ("Node0x7f3add10", None, "no unit is known"),
    ],
)
def test_a_doubtful_name_gets_a_warning_unless_fu_is_given(node, unit, warning):
    file, [given] = read(f"digraph {{ {node} }}")
    assert file.graph.nodes[0].unit == unit
    assert given.startswith(f"g:1:11: warning: {warning}")
    assert read(f"digraph {{ {node} [fu=sel] }}")[1] == []


def test_what_may_be_a_slip_gets_one_warning():
    _, warnings = read("digraph { a [op=foo] b [op=foo] c [op=bar] a -> add [distanse=1] }")
    assert [warning.splitlines()[0] for warning in warnings] == [
        "g:1:11: warning: no unit is known for 'foo', 'bar', so any tile will do",
        "g:1:49: warning: only edges name 'add'",
        "g:1:54: warning: ignoring 'distanse'",
    ]
    _, warnings = read('{"nodes": [{"id": 0, "unit": 1}, {"id": 1, "unit": 1}], "edges": []}')
    assert len(warnings) == 1 and warnings[0].startswith("g:1:12: warning: ignoring 'unit'")


def with_edge(edge):
    return f'{{"nodes": [{{"id": 0}}, {{"id": 1}}],\n"edges": [{{{edge}}}]}}'


BAD = [
    (" \n", "g: error: the file is empty"),
    ("[]", "g: error: expected a graph, found a list"),
    ('{"nodes": [,]}', "g:1:12: error: invalid JSON"),
    ('{"nodes": [], "edges": []}', "g: error: the graph has no nodes"),
    ('{"nodes": [{"id": 0}], "links": []}', 'g:1:1: error: the graph has no "edges" list'),
    ('{"nodes": [{"id": "}"},\n {"id": "}"}]}', "g:2:2: error: the id '}' already names"),
    ('{"nodes": [{"id": true}]}', 'g:1:12: error: "id" is true'),
    ('{"nodes": [{"id": 0, "id": 1}]}', "g:1:12: error: the key 'id' is given twice"),
    ('{"nodes": [{"id": 0, "fu": "mull"}]}', "'mull' is no unit\n  help: did you mean 'mul'?"),
    ('{"nodes": ' + "9" * 5000 + "}", "too many digits"),
    ("[" * 100_000, "g:1:33: error: the file nests deeper"),
    (with_edge('"from": 0, "to": 2'), "g:2:11: error: the edge names 2"),
    (with_edge('"from": 0, "to": "1"'), "help: write it as 1"),
    (with_edge('"from": 0'), '"to" is missing'),
    (with_edge('"from": 0, "to": 1, "distance": -1'), "the distance -1 is not"),
    (with_edge('"from": 0, "to": 1, "distance": NaN'), "the distance nan is not"),
    (with_edge('"from": 0, "to": 1, "kind": "ctrl"'), "'ctrl' is no kind"),
    (with_edge('"from": 0, "to": 1, "delay": 3'), "only an order edge takes a delay"),
    ("digraph {\n a -> }", "g:2:7: error: invalid DOT: unexpected '}'"),
    ("digraph { a [add] }", "g:1:14: error: invalid DOT: 'add' has no value"),
    ("digraph { a → b }", "g:1:13: error: invalid DOT: unexpected '→'"),
    ("digraph {}", "g: error: the graph has no nodes"),
    ("digraph { a", "unexpected end of the file"),
    ('digraph { "a }', "g:1:11: error: invalid DOT: unexpected a string that never ends"),
    ("graph { a -- b }", "g:1:1: error: a dataflow graph's edges need a direction"),
    ("digraph { a -- b }", "g:1:13: error: a dataflow graph's edges need a direction"),
    ("digraph { a -> b\n b -> a }", "g:2:4: error: the edge from b to a closes a cycle"),
    ("digraph { {a b c d e} -> f }", "f has more than 4 routed operands"),
    ("digraph " + "{" * 2000 + "}" * 2000, "g:1:41: error: the file nests deeper"),
    (f"digraph {{ {' '.join(map(str, range(5001)))} }}", "limit of 5,000 nodes"),
    (f"digraph {{ {'a,' * 200} a -> {'b,' * 200} b }}", "limit of 20,000 edges"),
]


@pytest.mark.parametrize(("text", "message"), BAD, ids=range(len(BAD)))
def test_bad_input_has_a_place_a_cause_and_a_way_out(text, message):
    with pytest.raises(NeuraError, match=re.escape(message)) as error:
        read(text)
    assert error.value.diagnostic.fix


@pytest.mark.parametrize("write", [as_json, as_dot])
def test_fuzz_a_written_graph_reads_back(write):
    for seed in range(EXAMPLES // 10):
        graph = random_graph(random.Random(seed), 12)
        if all(edge.distance < 1000 for edge in graph.edges):
            assert read(write(graph))[0].graph == graph


@pytest.mark.parametrize("write", [as_json, as_dot])
def test_fuzz_a_damaged_file_is_read_or_refused_in_words(write):
    pieces = [
        *'{}[]",:;=<>\\#+\n\0é²',
        *("->", "--", "/*", "null", "true", "[]", "{}", "-1", "1e999", "0.5", "9" * 400),
        *('"\\ud800"', '""', "0", "1", "order", "subgraph", "node", "edge"),
    ]
    accepted = 0
    for seed in range(EXAMPLES):
        rng = random.Random(seed)
        text = DOT if write is as_dot and seed % 2 else write(random_graph(rng, 5))
        words = re.findall(r'"\w*"|\w+|\W', text)
        for _ in range(rng.randint(1, 3)):
            at = rng.choice([k for k, word in enumerate(words) if word != " "])
            words[at : at + rng.randint(0, 2)] = [rng.choice(rng.choice([pieces, words]))]
        try:
            file, _ = read("".join(words))
        except NeuraError as error:
            assert error.diagnostic.where.file == "g" and error.diagnostic.fix, seed
            assert all(line.isprintable() for line in str(error).split("\n")), seed
            continue
        accepted += 1
        with suppress(MappingError):
            ii = lower_bounds(file.graph, mesh(2, 2)).mii
            assert explain(file.graph, mesh(2, 2), ii, file.label).cause.isprintable(), seed
    assert accepted
