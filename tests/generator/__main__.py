"""A long run of generated programs on generated arrays."""

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from tests.generator.search import FAMILIES, search

BATCH = 250


def main():
    parser = argparse.ArgumentParser("python -m tests.generator", description=__doc__)
    parser.add_argument("--programs", type=int, default=10_000, help="how many distinct ones")
    parser.add_argument("--schedule", choices=["none", "auto", "random"], default="none")
    parser.add_argument("--family", choices=FAMILIES, default="both", help="the kind of program")
    parser.add_argument("--systems", action="store_true", help="several arrays, and scratchpads")
    parser.add_argument("--limits", action="store_true", help="arrays with hardware limits")
    parser.add_argument(
        "--options", action="store_true", help="fused ops, hops, shared registers, short words"
    )
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    passed, seed = {}, options.seed << 20
    with ProcessPoolExecutor(options.jobs, max_tasks_per_child=1) as pool:
        while (left := options.programs - len(passed)) > 0:
            seeds = range(seed, seed := seed + -(-left // BATCH))
            keys = ("schedule", "family", "systems", "limits", "options")
            settings = {key: getattr(options, key) for key in keys}
            for batch in pool.map(partial(search, count=min(left, BATCH), **settings), seeds):
                passed |= batch
                print(f"{len(passed):,} programs passed", flush=True)
    print(
        f"{sum(map(bool, passed.values())):,} of them had kernels, {sum(passed.values()):,} in all"
    )


if __name__ == "__main__":
    main()
