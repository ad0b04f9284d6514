"""DOT graphs in the layouts of CGRA-ME, GenMap, Morpher and CGRA-Mapper."""

import pytest

from neura.errors import NeuraError
from neura.mapper.formats.reader import parse_graph
from neura.tools.map import main


def read(statements, title=""):
    """Each node's unit, the edges that are not data at distance 0, and the messages."""
    messages = []
    file = parse_graph(f"digraph {title} {{\n{statements}\n}}", "g", messages.append)
    units = {name: node.unit for name, node in zip(file.ids, file.graph.nodes)}
    edges = {
        (file.ids[edge.source], file.ids[edge.target], edge.distance, edge.kind)
        for edge in file.graph.edges
        if edge.distance or edge.kind != "data"
    }
    return units, edges, [f"{message.severity}: {message.cause}" for message in messages]


def carried(*pairs):
    return {(*pair.split(), 1, "data") for pair in pairs}


def opcodes(**ops):
    return " ".join(f"{name} [opcode={op}]" for name, op in ops.items())


def test_cgra_me_carries_a_self_edge_and_says_so():
    _, edges, [message] = read(f"{opcodes(k='const', s='add')} k -> s; s -> s [dist=0]")
    assert edges == carried("s s")
    assert message.startswith("remark: assuming distance 1 on s -> s: in CGRA-ME's")


def test_cgra_me_carries_each_phi_of_a_delay_line():
    nodes = opcodes(k="const", x="load", p="phi", q="phi", s="add")
    _, edges, _ = read(f"{nodes} k -> {{p q}}; x -> p -> q -> s; x -> s")
    assert edges == carried("x p", "p q")


def test_a_phi_that_joins_branches_is_within_the_iteration():
    nodes = opcodes(p="phi", a="add", m="mul", join="phi")
    assert read(f"{nodes} p -> {{a m}} -> join -> p")[1] == carried("join p")


def test_a_cycle_without_a_phi_is_closed_once_with_a_warning():
    nodes = opcodes(x="load", a="add", b="add", c="mul", d="add")
    _, edges, [message] = read(f"{nodes} x -> c; a -> {{b c}} -> d -> a")
    assert edges == carried("d a")
    assert message.startswith("warning: assuming distance 1 on d -> a")


def test_cgra_me_2_gives_distances_and_memory_orders():
    nodes = opcodes(get="load", m="mul", put="store")
    _, edges, messages = read(
        f"{nodes} get -> m -> put; m -> m [dist=2]; put -> get [kind=alias, dist=3]"
    )
    assert edges == {("m", "m", 2, "data"), ("put", "get", 3, "order")}
    assert messages == []


def test_a_distance_that_the_user_gave_stands():
    nodes = opcodes(p="phi", s="add")
    assert read(f"{nodes} p -> s [distance=1]; s -> p")[1:] == (carried("p s"), [])
    with pytest.raises(NeuraError, match="closes a cycle of distance 0"):
        read(f"{nodes} s -> s [distance=0]")


@pytest.mark.parametrize(
    "nodes",
    [
        "max [input] 8 [const=True] s [opcode=SL] sub [output]",
        "max [type=input] 8 [type=const] s [type=op, opcode=SL] sub [type=output]",
    ],
)
def test_inputs_outputs_and_constants_may_have_no_opcode(nodes):
    assert read(nodes) == ({"max": None, "8": None, "s": "shift", "sub": None}, set(), [])


@pytest.mark.parametrize(
    ("label", "unit"),
    [
        (" OutLoopLOAD C=0x40BB=for.inc HyIns=LOAD,\n1, ASAP=0, ALAP=0", "mem"),
        (" fadd add BB=for.body HyIns=ADD,\n1, ASAP=0, ALAP=0", "fadd"),
        (" shl mul  C=0x2BB=for.body,\n1, ASAP=0, ALAP=0", "shift"),
        (" CMERGEBB=for.inc,mutex={2,},\n1, ASAP=0, ALAP=0", "sel"),
        (" LOOPSTART C=0x8BB=entry,\n1, ASAP=0, ALAP=0", "mem"),
        (" NEWTRICKBB=for.inc HyIns=XOR,\n1, ASAP=0, ALAP=0", "logic"),
        (" STOREB", "mem"),
    ],
)
def test_morphers_labels(label, unit):
    assert read(f'"Op_1" [label="{label}"]') == ({"Op_1": unit}, set(), [])


def test_morphers_edges():
    _, edges, messages = read("""
        Op_0 [label=" LOAD"] Op_1 [label=" ADD"] Op_2 [label=" STORE"] Op_3 [label=" SELECT"]
        Op_0 -> Op_1 -> Op_2 [style=bold, color=black]
        Op_1 -> Op_3 [style=dashed, color=black]
        Op_0 -> Op_2 [style=bold, color=cyan]
        Op_0 -> Op_2 [style=bold, color=green]""")
    orders = {("Op_0", "Op_2", 0, "order"), ("Op_2", "Op_0", 1, "order")}
    assert edges == carried("Op_1 Op_3") | orders
    assert [message.split(": ")[1] for message in messages] == [
        "assuming integer arithmetic",
        "assuming kind order on Op_0 -> Op_2",
        "assuming kind order on Op_2 -> Op_0",
        "assuming distance 1 on Op_1 -> Op_3",
    ]


@pytest.mark.parametrize("blocks", ["0011122", None])
def test_cgra_mapper_carries_only_what_closes_the_loop(blocks):
    """The blocks run in the order 0, 2, 1, and the nodes are listed in no order."""
    ops = ["phi", "br", "phi", "fadd", "br", "load", "br"]
    nodes = [
        f'Node{k}{op} [label="({k}) {op}{f"_{blocks[k]}" if blocks else ""}"]'
        for k, op in enumerate(ops)
    ]
    _, edges, [message] = read(f"""{" ".join(reversed(nodes))}
        edge [color=blue] Node1br -> Node5load; Node6br -> Node2phi; Node4br -> Node0phi
        edge [color=red] Node0phi -> Node1br; Node5load -> Node6br; Node2phi -> Node3fadd -> Node4br
        edge [color=green] Node0phi -> Node5load -> Node2phi; Node3fadd -> Node0phi""")
    assert edges == carried("Node4br Node0phi", "Node3fadd Node0phi")
    assert message.startswith("remark: assuming distance 1 on Node4br -> Node0phi, Node3fadd")


def test_cgra_mapper_without_numbers_or_float_names():
    nodes = 'Node0xa0b1 [label="%s = add i32 %p, 1"] Node0xa0c1 [label="%p = phi i32 [%s, %l]"]'
    _, edges, messages = read(f"{nodes} Node0xa0b1 -> Node0xa0c1 -> Node0xa0b1", '"DFG for f"')
    assert edges == carried("Node0xa0b1 Node0xa0c1")
    assert len(messages) == 1
    assert read("Node0mul")[2][0].startswith("remark: assuming integer arithmetic")


@pytest.mark.parametrize("mark", ["style=dashed", "color=green"])
def test_in_any_other_graph_a_mark_counts_only_on_a_cycle(mark):
    _, edges, [message] = read(f"add -> mul; mul -> add [{mark}]; mul -> store [{mark}]")
    assert edges == carried("mul add")
    assert message.startswith("warning: assuming distance 1 on mul -> add")


def test_the_command_maps_what_it_assumed(tmp_path, capsys):
    graph = tmp_path / "g.dot"
    graph.write_text("""digraph {
        Op_0 [label=" CMERGE"] Op_1 [label=" fadd add BB=for.body HyIns=ADD"]
        Op_0 -> Op_1; Op_1 -> Op_0 [style=dashed] }""")
    assert main([str(graph)]) == 0
    printed = capsys.readouterr()
    assert printed.out.startswith("II 2, bound 2")
    assert "g.dot:3:28: remark: assuming distance 1 on Op_1 -> Op_0" in printed.err
    assert main([str(graph), "--architecture-spec", "integer_4x4"]) == 1
    assert "no tile has the 'fadd' unit" in capsys.readouterr().err
