"""What must hold for any program on any array."""

from dataclasses import asdict

from benchmarks.stepper import Stepper
from benchmarks.system_stepper import SystemStepper
from neura.api import compile_program
from neura.arch.reader import parse_architecture
from neura.dataflow.limits import past_limit
from neura.frontend.context import make_context
from neura.frontend.parser import parse_module
from neura.frontend.printer import print_module
from neura.isa.bundle import parse_bundle
from neura.passes.generate_code import generate_bundle, reference_bundle
from neura.passes.pipeline import default_pipeline
from neura.passes.schedule_tasks import ScheduleTasks
from neura.sim.compare import differences
from neura.sim.machine import Machine
from tests.generator.schedules import RandomSchedule

_MOST_STEPPED = 1500
"""A program that runs more ops is too slow for the Python stepper, unless a fault must be found."""


def check_kernel_totals(run):
    """The kernels' figures must add up to the run's."""
    totals = {
        "launches": run.launches,
        "running_cycles": run.cycles.fabric - run.stall_cycles,
        "stall_cycles": run.stall_cycles,
        "launch_cycles": run.cycles.launch,
        "config_cycles": run.cycles.config,
    }
    assert {key: sum(getattr(use, key) for use in run.kernels.values()) for key in totals} == totals


def check_against_stepper(bundle, inputs, run):
    """The plain Python model must give the run's outputs and all its figures."""

    def counted(figures, *ignored):
        return {key: n for key, n in asdict(figures).items() if n and key not in ignored}

    stepper = (Stepper if bundle.arch.is_lone else SystemStepper)(bundle)
    assert not (found := differences(stepper.run(inputs), run.outputs)), f"the stepper: {found}"
    assert run.cycles.total == stepper.total()
    assert counted(run.cycles, "total") == +stepper.cycles
    check_kernel_totals(run)
    if not bundle.arch.is_lone:
        used = [counted(each, "array", "position") for each in run.arrays]
        assert used == [+each.use for each in stepper.arrays]


def check_result(program, spec, reread, schedule):
    """Only the simulator's outputs: enough to notice a fault, though not to say whose it is."""
    arch, chosen = parse_architecture(spec, "array.yaml"), ScheduleTasks(schedule)
    bundle = compile_program("generated.mlir", arch, None, program.text, chosen).bundle
    run = Machine(bundle).run(list(program.inputs.values()))
    assert not differences(run.outputs, program.outputs)
    return bundle


def check_program(program, spec, reread=None, schedule="none"):
    """Returns the bundle. After pass number `reread`, the IR is printed and read back.

    `schedule` is `none`, `auto`, or the seed of a random legal one.
    """
    ctx = make_context(parse_architecture(spec, "array.yaml"))
    module = parse_module(ctx, program.text, "generated.mlir")
    inputs = list(program.inputs.values())

    def agree(what, outputs):
        assert not (found := differences(outputs, program.outputs)), f"{what}: {found}"

    chosen = ScheduleTasks(schedule) if isinstance(schedule, str) else RandomSchedule(seed=schedule)
    source = reference_bundle(ctx, module)
    agree("the reference", Machine(source).run(inputs).outputs)
    stages = {}
    for number, each in enumerate(default_pipeline(None, chosen)):
        each.apply(ctx, module)
        if number == reread:
            module = parse_module(ctx, print_module(module), "printed.mlir")
        before, source = source, reference_bundle(ctx, module)
        if source.host != before.host:
            stages[f"the IR after {each.name}"] = source
    bundle = parse_bundle(generate_bundle(ctx, module).files().__getitem__)
    assert not any(past_limit(kernel, bundle.arch) for kernel in bundle.kernels.values())
    steps = True
    try:
        run = Machine(bundle).run(inputs)
        agree("the simulator", run.outputs)
        steps = program.steps <= _MOST_STEPPED
    finally:
        for what, stage in stages.items() if steps else ():
            agree(what, Stepper(stage).run(inputs))
    if steps:
        check_against_stepper(bundle, inputs, run)
    return bundle
