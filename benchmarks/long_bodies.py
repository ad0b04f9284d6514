"""How compile time grows with the number of statements in a loop's body."""

import argparse
import time
from collections.abc import Callable

from neura.api import compile_program
from neura.arch.reader import load_architecture
from neura.passes.schedule_tasks import ScheduleTasks

MOST_GROWTH = 12
"""For ten times the statements."""

STATEMENTS: dict[str, Callable[[int], str]] = {
    "dependent": lambda k: f"a[i + {k}] += a[i + {k + 1}];",
    "independent": lambda k: f"rows[{k}][i] = b[i + {k}] * {k + 2};",
    "guarded": lambda k: f"if (b[i + {k}] > {k}) rows[{k}][i] += {k + 1};",
    "expression": lambda k: f"x = (x ^ b[i + {k}]) * {2 * k + 3};",
    "indirect": lambda k: f"a[b[i + {k}] & 63] += {k + 1};",
    "rules": lambda k: (
        f"if (a[{k % 13}] > 2 && a[{5 * k % 17}] < {k}) a[{17 + k % 15}] += a[{k % 13}]--;"
    ),
}


def program(kind: str, count: int) -> str:
    """C with one loop, whose body has `count` statements of a kind."""
    body = "\n".join(map(STATEMENTS[kind], range(count)))
    arguments = f"int a[{count + 64}], int b[{count + 64}], int rows[{count}][64], int out[64]"
    loop = f"for (int i = 0; i < 64; i++) {{\nint x = i;\n{body}\nout[i] = x;\n}}"
    return f"void f({arguments}) {{\n{loop}\n}}"


def seconds(text: str, schedule: str) -> float:
    """Of the processor, without Clang's."""
    arch, started = load_architecture("counter_4x4"), time.process_time()
    compile_program("body.c", arch, text=text, schedule=ScheduleTasks(schedule))
    return time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.long_bodies", description=__doc__)
    parser.add_argument("kinds", nargs="*", help=f"of {', '.join(STATEMENTS)}; by default all")
    parser.add_argument("--schedule", choices=("none", "auto"), help="by default both")
    parser.add_argument("--statements", type=int, default=30, help="in the shorter body")
    options = parser.parse_args()
    if unknown := [kind for kind in options.kinds if kind not in STATEMENTS]:
        parser.error(f"there is no kind '{unknown[0]}'")
    counts, worst = (options.statements, 10 * options.statements), 0.0
    seconds(program("dependent", 1), "auto")  # What is loaded once is not counted.
    print(f"{'statements':12}{'schedule':10}{counts[0]:>9}{counts[1]:>9}{'ratio':>7}")
    for kind in options.kinds or STATEMENTS:
        for schedule in [options.schedule] if options.schedule else ["none", "auto"]:
            short, long = (seconds(program(kind, count), schedule) for count in counts)
            worst = max(worst, long / short)
            print(f"{kind:12}{schedule:10}{short:7.2f} s{long:7.2f} s{long / short:7.1f}")
    if worst > MOST_GROWTH:
        raise SystemExit(f"ten times the statements took over {MOST_GROWTH} times as long")


if __name__ == "__main__":
    main()
