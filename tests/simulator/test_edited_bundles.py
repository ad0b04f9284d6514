"""The simulator runs what the bundle says, so an edit changes the result or faults."""

import re
from dataclasses import replace
from random import Random

import pytest

from benchmarks.cases import cases
from neura.api import compile_program
from neura.arch.reader import load_architecture
from neura.errors import NeuraError
from neura.isa.bundle import parse_bundle
from neura.isa.kernel import Instruction, Port, Register, Source
from neura.isa.kernel_text import to_yaml
from neura.isa.types import Constant
from neura.sim.compare import differences
from neura.sim.inputs import check_inputs, read_arrays
from neura.sim.machine import Machine
from tests.support import AS_WRITTEN


class Original:
    def __init__(self, array):
        [case] = cases(["edge/indirect_collisions"])
        compiled = compile_program(
            case.folder / "kernel.mlir", load_architecture(array), schedule=AS_WRITTEN
        )
        self.files, self.bundle = compiled.files, compiled.bundle
        [self.kernel] = self.bundle.kernels.values()
        self.inputs = check_inputs(self.bundle.host, read_arrays(case.folder / "inputs.npz"))
        self.expected = read_arrays(case.folder / "expected.npz")

    def outcome(self, name, text):
        try:
            bundle = parse_bundle((self.files | {name: text.encode()}).__getitem__)
            run = Machine(bundle).run(self.inputs, 100_000)
        except NeuraError as error:
            return str(error)
        return "different" if differences(run.outputs, self.expected) else "same"

    def edited(self, old, new):
        instructions = tuple(new if each is old else each for each in self.kernel.instructions)
        kernel = replace(self.kernel, instructions=instructions)
        return self.outcome("kernel_0.yaml", to_yaml(kernel, self.bundle.arch))

    def replaced(self, name, pattern, new):
        text, count = re.subn(pattern, new, self.files[name].decode(), count=1)
        assert count
        return self.outcome(name, text)


@pytest.fixture(scope="module", params=["counter_4x4", "no_counter_4x4"])
def original(request):
    return Original(request.param)


def test_no_edit_changes_nothing(original):
    assert original.edited(None, None) == "same"


def test_an_opcode(original):
    assert original.replaced("kernel_0.yaml", '"SUB"', '"ADD"') == "different"
    assert "no op FROB" in original.replaced("kernel_0.yaml", '"SUB"', '"FROB"')
    assert "does not take" in original.replaced("kernel_0.yaml", '"SUB"', '"FADD"')


def data_ops(kernel):
    return [each for each in kernel.ops if each.type == "i32" or each.stores]


def test_the_time_of_each_op(original):
    for each in data_ops(original.kernel):
        for delay in (1, original.kernel.ii):
            assert original.edited(each, replace(each, time=each.time + delay)) != "same"


def test_each_route(original):
    for each in data_ops(original.kernel):
        for n, source in enumerate(each.sources[: len(each.sources) - each.guarded]):
            if isinstance(source.place, Port | Register):
                sources = list(each.sources)
                sources[n] = replace(source, place=Register(31))
                assert original.edited(each, replace(each, sources=tuple(sources))) != "same"
        if each.destinations:
            assert original.edited(each, replace(each, destinations=())) != "same"


def test_two_stores_to_one_address_in_a_cycle(original):
    [store] = [each for each in original.kernel.ops if each.stores]
    sources = (Source(Constant("i32", 1)), store.sources[1])
    plain = Instruction(
        0, (0, 0), 0, store.opcode, sources, (), store.types[:2], subscripts=((0,),)
    )
    stop = Instruction(2, (2, 0), 0, "exit", (Source(Constant("i1", 0)),), (), ("i1",))
    kernel = replace(original.kernel, instructions=(plain, replace(plain, id=1, tile=(1, 0)), stop))
    outcome = original.outcome("kernel_0.yaml", to_yaml(kernel, original.bundle.arch))
    assert "two stores write one address" in outcome


def test_a_dropped_wait(original):
    outcome = original.replaced("host.yaml", r"- \{op: wait.*\n", "")
    assert "ends while a kernel is running" in outcome


def test_a_newer_format_is_refused_by_name(original):
    outcome = original.replaced("bundle.yaml", "format_version: 1", "format_version: 99")
    assert "format version 99" in outcome


def test_damage_anywhere_gives_a_message_or_a_run(original):
    random, outcomes = Random(1), set()
    words = ["", "0", "-1", "99999999999999999999", "[]", "{}", "v1", '"arg0"', '"i1"', "x", "*a"]
    for _ in range(250):
        name = random.choice(["kernel_0.yaml", "kernel_0.yaml", "host.yaml", "bundle.yaml"])
        text = original.files[name].decode()
        spot = random.choice(list(re.finditer(r'"[^"]*"|\w+|\[.*\]', text)))
        try:
            outcome = original.outcome(
                name, text[: spot.start()] + random.choice(words) + text[spot.end() :]
            )
        except KeyError:  # A file that the manifest names is missing; on disk that is a message.
            continue
        outcomes.add("error" if "error: " in outcome else outcome)
    assert outcomes <= {"error", "same", "different"} and "error" in outcomes
