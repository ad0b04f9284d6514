"""The pass names and flags of the C++ Neura."""

from pathlib import Path

import pytest

import neura
from neura.isa.bundle import read_bundle
from neura.passes import peer
from neura.passes.registry import PASSES
from neura.tools import compiler, opt
from tests.frontend.reading import function, refusal

FIR = str(Path(__file__).parents[2] / "examples" / "fir.mlir")
WHOLE_FUNCTION = (
    "--assign-accelerator --lower-arith-to-neura --promote-input-arg-to-const --fold-constant "
    "--canonicalize-return --canonicalize-live-in --leverage-predicated-value "
    "--transform-ctrl-to-data-flow --fold-constant --insert-data-mov"
)
TASKFLOW = (
    "--affine-loop-tree-serialization --affine-loop-perfection --convert-affine-to-taskflow "
    "--construct-hyperblock-from-task --classify-counters --convert-taskflow-to-neura "
    "--lower-affine --lower-memref-to-neura --transform-ctrl-to-data-flow --insert-data-mov"
)
ONE_FLAG = "--verify-each=true --taskflow-conversion --transform-ctrl-to-data-flow"
MAP = "--map-to-accelerator=mapping-strategy=heuristic backtrack-config=customized=5,3"


@pytest.mark.parametrize("flags", [WHOLE_FUNCTION, TASKFLOW, ONE_FLAG])
def test_its_pipelines_give_our_kernels(flags, tmp_path, capsys):
    assert opt.main([FIR, *flags.split(), MAP, f"--generate-code=dir={tmp_path}"]) == 0
    assert not capsys.readouterr().err
    [theirs] = read_bundle(tmp_path).kernels.values()
    [ours] = neura.compile(FIR, schedule="none").bundle.kernels.values()
    assert (theirs.ii, len(theirs.ops), theirs.counters) == (ours.ii, len(ours.ops), ours.counters)


@pytest.mark.parametrize(
    ("flag", "way_out"),
    [
        ("--lower-llvm-to-neura", "the C file or the LLVM IR"),
        ("--allocate-cgra-to-task", "on_array"),
        ("--convert-taskflow-to-neura=mode=innermost", "support_counter"),
        ("--map-to-accelerator=mapping-mode=spatial-only", "mapping-mode=spatial-temporal"),
        ("--linalg-to-affine-conversion", "--one-shot-bufferize"),
        ("--tosa-to-affine-conversion", "--tosa-to-linalg"),
        ("--neura-conversion", "run neura-compiler"),
        ("--convert-scf-to-cf", "leave it out"),
        ("--insert-data-move", "did you mean '--insert-data-mov'"),
    ],
)
def test_a_step_that_we_lack_says_what_to_do(flag, way_out, capsys):
    assert opt.main([FIR, flag]) == 2
    assert way_out in capsys.readouterr().err


def test_every_name_leads_to_a_pass():
    ours = {*peer.PART_OF.values(), *(x for each in peer.SAME_STEP.values() for x in each)}
    assert ours <= PASSES.keys() and PASSES.keys().isdisjoint(peer.NAMES)


def test_the_compiler_takes_its_flag():
    assert compiler.main([FIR, "--neura-conversion", "--schedule", "none"]) == 0


@pytest.mark.parametrize(
    ("flag", "way_out"),
    [
        ("--taskflow-conversion", "neura-opt --taskflow-conversion"),
        ("--linalg-to-affine-conversion", "--one-shot-bufferize"),
        ("--tosa-to-affine-conversion", "--tosa-to-linalg"),
    ],
)
def test_the_compiler_says_what_replaces_its_other_pipelines(flag, way_out, capsys):
    assert compiler.main([FIR, flag]) == 2
    assert way_out in capsys.readouterr().err


@pytest.mark.parametrize(
    ("op", "way_out"),
    [("constant", "'arith.constant'"), ("grant_once", "before the C++ Neura lowered it")],
)
def test_its_ops_are_not_taken_for_misspellings(op, way_out):
    assert way_out in refusal(function(f'%x = "neura.{op}"() : () -> i32')).fix
