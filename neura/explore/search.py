"""Searches a space within a budget of runs, by Optuna's tree-structured Parzen estimator.

The sampler is seeded and hears the results in a fixed order. So a search that is started again
proposes the same points, finds them in the record, and goes on where it stopped.
"""

import math
import warnings
from collections.abc import Callable

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution

from neura.explore.design import Design
from neura.explore.figures import FIGURES
from neura.explore.space import Point, Space
from neura.explore.sweep import Sweep

_AT_ONCE = 4
"""The designs that run before the sampler hears of any. It must not depend on the workers."""
_AT_RANDOM = 8
_PROPOSALS = 20
"""For each design of the budget. A point that needs no run costs only one of these."""
_EXCESSES = "excesses"


def search(
    space: Space, sweep: Sweep, budget: int, seed: int, progress: Callable[[int, int], None]
) -> list[Design]:
    """The designs that it came to, numbered in that order. `budget` counts runs."""
    programs, designs = len(sweep.workloads), dict[object, Design]()
    study, distributions = _study(sweep, seed), _distributions(space)
    left = wanted = budget // programs
    proposals = _PROPOSALS * wanted
    while left and proposals:
        batch, waiting = dict[object, Point](), list[tuple[optuna.Trial, object]]()
        while len(batch) < min(_AT_ONCE, left) and proposals:
            proposals -= 1
            trial = study.ask(distributions)
            choice = tuple(trial.params[name] for name in distributions)
            point = space.point(len(designs) + len(batch) + 1, choice)
            key: object = point.spec or choice
            if key not in designs and sweep.without_a_run(point):
                [designs[key]] = sweep.run([point])
            if key in designs:
                _tell(study, trial, designs[key])
            else:
                batch.setdefault(key, point)
                waiting.append((trial, key))
        progress((wanted - left) * programs, wanted * programs)
        designs |= zip(batch, sweep.run(list(batch.values())))
        left -= len(batch)
        for trial, key in waiting:
            _tell(study, trial, designs[key])
    return sorted(designs.values(), key=lambda design: design.point.number)


def _study(sweep: Sweep, seed: int) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # Some options are marked as experimental.
        sampler = optuna.samplers.TPESampler(
            seed=seed,
            n_startup_trials=_AT_RANDOM,
            multivariate=True,
            constraints_func=lambda trial: trial.user_attrs[_EXCESSES],
        )
    return optuna.create_study(sampler=sampler, directions=["minimize"] * len(sweep.goal.ranked))


def _distributions(space: Space) -> dict[str, BaseDistribution]:
    """The steps of an axis count as neighbours in the order given."""
    return {
        str(n): IntDistribution(0, size - 1) if size > 2 else CategoricalDistribution(range(size))
        for n, size in enumerate(space.sizes)
    }


def _tell(study: optuna.Study, trial: optuna.Trial, design: Design) -> None:
    """Figures count by their ratios. That a program failed counts as a limit passed."""
    goal, figures = design.goal, design.figures
    failed = float(design.passed < len(design.outcomes) and not goal.passed_limit(figures))
    trial.set_user_attr(_EXCESSES, [failed, *goal.excesses(figures)])
    losses = [FIGURES[x].sign * math.log(figures.get(x) or 1e-12) for x in goal.ranked]
    study.tell(trial, losses)
