"""Runs `neura-opt --apply-schedule` on each part of a lit file, with that part's own schedule.

`--split-input-file` gives every part the same schedule, and a RUN line for each would pay the
start-up each time. Parts stand between `// -----` lines, and these comments apply to one:

    // SCHEDULE: {do: unroll, loop: a.i}     a directive; one a line, in order
    // OPTIONS: fast-math=true               further options of the pass
    // ARCHITECTURE: quad_4x4                a shipped array, or one line of YAML

Diagnostics are printed with the IR, for FileCheck. They give the lines of the lit file.
"""

import re
import sys
import tempfile
from contextlib import chdir, redirect_stderr
from pathlib import Path

from neura.tools import opt


def comments(key: str, part: str) -> list[str]:
    return re.findall(rf"^// {key}: (.*)", part, re.MULTILINE)


def schedule_in(part: str) -> str:
    """A schedule file in which each directive keeps its line. The header takes the first."""
    lines = ["".join(f"{x}," for x in comments("SCHEDULE", line)) for line in part.splitlines()]
    return "{format_version: 1, directives: [" + "\n".join(lines) + "]}"


def run(part: str) -> None:
    Path("part.mlir").write_text(part, "utf-8")
    Path("schedule.yaml").write_text(schedule_in(part), "utf-8")
    [architecture] = comments("ARCHITECTURE", part) or ["counter_4x4"]
    if ":" in architecture:
        Path("array.yaml").write_text(architecture, "utf-8")
        architecture = "array.yaml"
    options = " ".join(comments("OPTIONS", part))
    if comments("SCHEDULE", part):
        options += " schedule=schedule.yaml"
    opt.main(["part.mlir", f"--architecture-spec={architecture}", f"--apply-schedule={options}"])


def main(path: str) -> None:
    parts, lines_before = Path(path).read_text("utf-8").split("// -----\n"), 0
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch), redirect_stderr(sys.stdout):
        for part in parts:
            run("\n" * lines_before + part)
            print("// -----", flush=True)
            lines_before += part.count("\n") + 1


if __name__ == "__main__":
    main(sys.argv[1])
