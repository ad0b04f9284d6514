"""The timeline, the VCD and the text trace, against the run itself."""

import argparse
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from vcdvcd import VCDVCD

from neura.sim.machine import Machine
from neura.sim.trace import Tracer
from neura.tools.viewing import add_view_options, needs_run, view_paths, write_views
from neura.views.trace_text import trace_text
from neura.views.waves import vcd_text
from tests.views.scenes import ONE_BANK, ROWS, SLOW, STAGES, compiled, simulated

PAIR = "multi_cgra_defaults: {rows: 1, columns: 2}\nscratchpad: {banks: 1}\n"
specs = pytest.mark.parametrize(
    "spec", ["no_counter_4x4", SLOW, ONE_BANK, PAIR], ids=["lone", "slow", "bank", "pair"]
)


def waves(scene, trace):
    """Each signal's value in each cycle, as an independent reader finds it."""
    dump = VCDVCD(vcd_string=vcd_text(scene, trace))
    return {
        name.removeprefix("neura."): [dump[name][cycle] for cycle in trace.cycles]
        for name in dump.signals
    }


def text_of(bits):
    return int(bits, 2).to_bytes(16).lstrip(b"\0").decode()


def options(*flags):
    parser = argparse.ArgumentParser()
    add_view_options(parser)
    return parser.parse_args(map(str, flags))


@specs
def test_the_vcd_agrees_with_the_run(spec):
    scene = simulated(STAGES, spec)
    run, trace = scene.run, Tracer(scene.bundle, scene.arguments).record(range(5000))
    signals = waves(scene, trace)
    assert trace.cycles == range(run.cycles.total)
    host = Counter(map(text_of, signals["host.state"]))
    assert (host["run"], host["launch"], host["config"]) == (
        run.cycles.host, run.cycles.launch, run.cycles.config,
    )  # fmt: skip
    for use in (each for each in run.arrays if each.launches):
        scope = f"array{use.array}"
        assert signals[f"{scope}.busy"].count("1") == use.busy_cycles
        assert signals[f"{scope}.stall"].count("1") == use.stall_cycles
        assert (
            sum(text_of(each) != "" for each in signals[f"{scope}.transfer"]) == use.transfer_cycles
        )
    assert bool(run.stall_cycles) == ("scratchpad" in spec)
    stored = sorted(
        (cycle, int(signals[name.removesuffix("op") + "result"][cycle], 2))
        for name, ops in signals.items()
        for cycle, op in enumerate(ops)
        if name.endswith(".op") and text_of(op).startswith("store")
    )
    assert [value for _, value in stored[:64]] == run.outputs["arg1"].tolist()


@specs
def test_a_window_is_a_part_of_the_whole(spec):
    scene = simulated(STAGES, spec)
    tracer, total = Tracer(scene.bundle, scene.arguments), scene.run.cycles.total
    whole = tracer.record(range(total))
    signals, text = waves(scene, whole), trace_text(scene, whole)
    for start in range(1, total, total // 11):
        part = tracer.record(range(start, start + 9))
        expected = {name: values[start : start + 9] for name, values in signals.items()}
        assert waves(scene, part) == expected
        assert trace_text(scene, part).partition("\n")[2] in text


def test_links_and_registers_hold_what_ops_read():
    scene = simulated(STAGES, SLOW)
    trace = Tracer(scene.bundle, scene.arguments).record(range(400))
    signals, kinds = waves(scene, trace), set()
    sides = {(1, 0): "east", (-1, 0): "west", (0, 1): "north", (0, -1): "south"}
    for cycle in trace.cycles:
        for event in (each for each in trace.events(cycle) if each.step.instruction):
            (x, y), sources = event.step.of.tile, event.step.of.sources
            for source, word in zip(sources, event.operands):
                kinds.add(kind := type(source.place).__name__)
                if kind == "Register":
                    name, when = f"tile_{x}_{y}.r{source.place.number}", cycle
                elif kind == "Port":
                    a, b = source.place.other
                    name, when = f"tile_{a}_{b}.to_{sides[x - a, y - b]}", cycle - 1
                else:
                    continue
                assert int(signals[f"array0.{name}"][when], 2) == word
    assert {"Register", "Port"} <= kinds


def test_a_late_window_of_a_long_run_keeps_only_itself():
    bundle, arguments = compiled(ROWS).bundle, [np.full(64, 10, np.int32), np.array(30_000)]
    total = Machine(bundle).run(arguments).cycles.total
    trace = Tracer(bundle, arguments).record(range(total - 50, total + 50))
    assert trace.cycles == range(total - 50, total) and len(trace.spans) < 20
    assert len(list(trace.earlier_events())) <= len(bundle.kernels["kernel_0"].instructions)
    assert "div 1000, 100 = 10" in trace_text(compiled(ROWS), trace)


def test_a_lone_arrays_timeline_adds_up():
    scene, cycles = simulated(STAGES), Counter()
    for span in scene.profile.spans:
        cycles[span.kind] += span.end - span.start
    run = scene.run.cycles
    assert cycles.pop("wait") == run.wait
    assert cycles == {"kernel": run.fabric, "config": run.config, "launch": run.launch}
    assert scene.profile.horizon == run.total


@pytest.mark.parametrize("spec", ["counter_4x4", ONE_BANK])
def test_a_run_that_faults_is_traced_up_to_the_fault(spec, tmp_path):
    scene, x = compiled(ROWS, spec), np.full(64, 10, np.int32)
    x[6] = 0
    chosen = options("--trace", tmp_path / "t", "--vcd", tmp_path / "v")
    write_views(chosen, replace(scene, arguments=[x, np.array(9)]))
    head, *_, last = (tmp_path / "t").read_text().splitlines()
    cycle = int(head.rpartition(":")[2]) - 1
    assert last.startswith("fault: division by zero") and f"in cycle {cycle} " in last
    fault = VCDVCD(str(tmp_path / "v"))["neura.host.fault"]
    assert (fault[cycle - 1], fault[cycle]) == ("0", "1")


def test_the_default_window_ends_at_a_late_fault(tmp_path):
    chosen = options("--trace", tmp_path / "t")
    chosen.max_cycles = 7000
    arguments = [np.full(64, 10, np.int32), np.array(30_000)]
    write_views(chosen, replace(compiled(ROWS), arguments=arguments))
    text = (tmp_path / "t").read_text()
    assert text.startswith("# cycles 6000:7000") and "fault: the run passed the limit" in text


def test_the_options_write_their_files(tmp_path, capsys):
    scene = simulated(STAGES)
    flags = [x for name in ("html", "dot", "vcd", "trace") for x in (f"--{name}", tmp_path / name)]
    chosen = options(*flags, "--window", "9000:9100")
    write_views(chosen, replace(scene, verified=None))
    assert "the window is empty" in capsys.readouterr().err
    assert set(view_paths(chosen)) == {str(x) for x in tmp_path.rglob("*") if x.is_file()}
    assert (needs_run(chosen), needs_run(options("--html", "h"))) == ("--vcd", None)


@pytest.mark.parametrize("window", ["5", "9:9", "9:3", "a:b", "0:5001", "1:" + "9" * 30])
def test_a_bad_window_is_refused(window, capsys):
    with pytest.raises(SystemExit):
        options("--window", window)
    assert "argument --window" in capsys.readouterr().err
