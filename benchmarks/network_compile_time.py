"""The time to compile LeNet-5 and ResNet-18, beside LeNet-5's with another checkout of Neura.

It needs the `torch` extra, and for ResNet-18 what `examples/resnet18.py` needs.
"""

import argparse
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

_ROOT = Path(__file__).resolve().parents[1]
_QUICKER = 4
"""How many times quicker LeNet-5 must compile."""
_RESNET_TIMES = 5
"""How many times the other checkout's LeNet-5 ResNet-18 may take."""
_MOST_MIB = 4096

_TIMER = """
import json, os, resource, runpy, sys, time
import neura, torch
from torch import nn

name, architecture, example = sys.argv[1:]
torch.manual_seed(0)
if name == "ResNet-18":
    network, image = runpy.run_path(example)["pretrained"](), torch.randn(1, 3, 224, 224)
else:
    network, image = nn.Sequential(
        nn.Conv2d(1, 6, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2),
        nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(),
        nn.Linear(400, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, 10),
    ).eval(), torch.randn(1, 1, 28, 28)
neura.compile(nn.Linear(4, 4), example_inputs=(torch.ones(1, 4),), architecture=architecture)

wall, cpu = time.perf_counter(), sum(os.times()[:4])
compiled = neura.compile(network, example_inputs=(image,), architecture=architecture)
wall, cpu = time.perf_counter() - wall, sum(os.times()[:4]) - cpu
own, fork = (
    resource.getrusage(who).ru_maxrss / 1024
    for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
)
forks = int(os.environ.get("NEURA_JOBS") or len(os.sched_getaffinity(0)))

cycles = None
if name != "ResNet-18":
    torch.testing.assert_close(torch.as_tensor(compiled(image)), network(image))
    cycles = compiled.report.total_cycles
print(json.dumps([wall, cpu, own + forks * fork, cycles]))
"""
"""It uses only what every release offers. The first, tiny network loads PyTorch's exporter."""


@dataclass(frozen=True)
class Timing:
    """One compilation. `cpu` includes its forks, and `mib` counts each as large as the largest."""

    wall: float
    cpu: float
    mib: float
    cycles: int | None


def timed(network: str, checkout: Path, architecture: str) -> Timing:
    """In a new process, so that nothing is left of an earlier compilation."""
    example = _ROOT / "examples" / "resnet18.py"
    process = subprocess.run(
        [sys.executable, "-c", _TIMER, network, architecture, example],
        cwd=checkout,
        env=os.environ | {"PYTHONPATH": str(checkout)},
        stdout=subprocess.PIPE,
        text=True,
    )
    if process.returncode:
        raise SystemExit(f"{checkout} could not compile {network}")
    found = Timing(*json.loads(process.stdout.splitlines()[-1]))
    row = f"{network:11}{'here' if checkout == _ROOT else 'there':9}{found.wall:7.2f} s"
    cycles = f"{found.cycles:11,}" if found.cycles else ""
    print(f"{row}{found.cpu:7.2f} s{found.mib:8,.0f}{cycles}", flush=True)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.network_compile_time", description=__doc__
    )
    parser.add_argument("checkout", type=Path, help="the folder that holds the other `neura`")
    parser.add_argument("--architecture-spec", default="counter_4x4", help="a shipped one")
    parser.add_argument("--rounds", type=int, default=3, help="of LeNet-5; the quickest counts")
    parser.add_argument("--no-resnet", action="store_true", help="time only LeNet-5")
    options = parser.parse_args()
    if not (options.checkout / "neura" / "__init__.py").is_file():
        parser.error(f"{options.checkout} is not a checkout of Neura")
    if options.rounds < 1:
        parser.error("--rounds must be 1 or more")
    array, folders = options.architecture_spec, (_ROOT, options.checkout.resolve())
    print(f"{'network':11}{'checkout':9}{'wall':>9}{'CPU':>9}{'MiB':>8}{'cycles':>11}")
    # In turns, so that both meet the same load on the machine.
    rounds = [[timed("LeNet-5", x, array) for x in folders] for _ in range(options.rounds)]
    here, there = (min(timings, key=lambda x: x.wall) for timings in zip(*rounds))
    resnet = None if options.no_resnet else timed("ResNet-18", _ROOT, array)

    assert here.cycles and there.cycles
    print(
        f"LeNet-5 compiles {there.wall / here.wall:.2f} times quicker "
        f"({there.cpu / here.cpu:.2f} in CPU time), to {here.cycles / there.cycles:.2f} times "
        "the cycles"
    )
    misses = {
        f"LeNet-5 is not {_QUICKER} times quicker": here.wall * _QUICKER > there.wall,
        "LeNet-5 takes more cycles": here.cycles > there.cycles,
    }
    if resnet:
        print(
            f"ResNet-18 takes {resnet.wall / there.wall:.2f} times what LeNet-5 takes there "
            f"({resnet.cpu / there.cpu:.2f} in CPU time)"
        )
        misses["ResNet-18 takes too long"] = resnet.wall > _RESNET_TIMES * there.wall
        misses["ResNet-18 takes too much memory"] = resnet.mib >= _MOST_MIB
    if any(misses.values()):
        raise SystemExit("; ".join(miss for miss, is_so in misses.items() if is_so))


if __name__ == "__main__":
    main()
