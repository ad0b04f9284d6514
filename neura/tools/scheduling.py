"""The options that choose a schedule."""

import argparse

from neura.errors import UsageError
from neura.passes.schedule_tasks import ScheduleTasks


def positive(text: str) -> int:
    if not (text.isascii() and text.isdigit() and 0 < int(text) <= 1_000_000):
        raise argparse.ArgumentTypeError("expected a whole number from 1 to 1000000")
    return int(text)


def add_schedule_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("schedule")
    group.add_argument(
        "--schedule",
        metavar="none|auto|FILE",
        help="keep the loops as written, search for a schedule (the default), or follow a file",
    )
    group.add_argument(
        "--param",
        metavar="NAME=VALUE",
        action="append",
        default=[],
        help="bind a parameter of the schedule to a value or an expression",
    )
    group.add_argument(
        "--fast-math",
        action="store_true",
        help="allow float sums in any order, and math functions within 2 ulp",
    )
    group.add_argument(
        "--cost-model",
        metavar="analytic|learned|FILE",
        default=ScheduleTasks.cost_model,
        help="what guides the search (default %(default)s)",
    )
    group.add_argument(
        "--beam-width",
        metavar="N",
        type=positive,
        default=ScheduleTasks.beam_width,
        help="the schedules that the search improves on; work grows with it (default %(default)s)",
    )
    group.add_argument(
        "--candidates",
        metavar="N",
        type=positive,
        default=ScheduleTasks.candidates,
        help="how many of a stage's best schedules may be mapped for real (default %(default)s)",
    )


def schedule_pass(options: argparse.Namespace) -> ScheduleTasks:
    for binding in options.param:
        if "=" not in binding or ";" in binding:
            raise UsageError(f"cannot read --param {binding}", fix="write --param NAME=VALUE")
    return ScheduleTasks(
        options.schedule or "auto",
        ";".join(options.param),
        options.fast_math,
        options.cost_model,
        options.beam_width,
        options.candidates,
    )
