"""The plans that are worth a forecast, as far as the seeds can tell."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, zip_longest

from neura.autoschedule.forms import orders
from neura.autoschedule.plans import Candidate, Plan, useful_switches
from neura.autoschedule.seeds import LAUNCH, Seed, SeedModel, allotted, capacity, seeds
from neura.autoschedule.trees import Directives
from neura.autoschedule.unrolling import Unrolling
from neura.schedule.tree import Loop, loops_in

_HOPEFUL = 1.06
"""A plan is forecast if its seed is within this factor of the best plan's."""
_FIRST_SEEDS = 3
_SHORT = 64
_SLIGHT = 1000
_MOST_COPIES = 160


@dataclass(frozen=True)
class _Order:
    """The loops of a chain in one order, and the directives that give it, if it needs any."""

    moves: Directives
    names: tuple[str, ...]
    written: tuple[str, ...]
    """The loops before the moves, which may unroll some away."""

    def applied(self, plan: Plan, seed: Seed) -> Plan:
        """The plan with this order and these factors for the chain."""
        others = (move for move in plan.orders if set(move.loops).isdisjoint(self.written))
        masks = plan.masks.difference(self.written).union(compress(self.names, seed.masks))
        switches = plan.switches | {"keep_windows"} if seed.windows else plan.switches
        plan = replace(plan, orders=(*others, *self.moves), masks=masks, switches=switches)
        return plan.with_factors(
            dict.fromkeys(self.written, 1) | dict(zip(self.names, seed.factors))
        )


def _names(chain: Sequence[Loop]) -> tuple[str, ...]:
    return tuple(loop.name for loop in chain)


class Proposals:
    """Plans for one stage. A `leaf` is the number of an innermost loop in its form."""

    def __init__(self, unrolling: Unrolling, price: float) -> None:
        self.unrolling, self.trees, self.price = unrolling, unrolling.trees, price
        self.arch = self.trees.setting.arch
        self.switches = useful_switches(self.trees.written, self.trees.setting)
        self._seeded: dict[tuple[Directives, int], dict[Seed, _Order]] = {}
        self._models: dict[tuple[Directives, int, tuple[str, ...]], SeedModel] = {}

    def jointly(self, plan: Plan, slots: int) -> tuple[Plan, float]:
        """The best seeds whose kernels all stay in so much control memory, and their cycles."""
        chains, form, cycles = self.trees.chains(plan.form), plan.form, 0.0
        for nest in dict.fromkeys(chain[0] for chain in chains):
            leaves = (n for n, chain in enumerate(chains) if chain[0] is nest)
            options = [found for leaf in leaves if (found := self._options(form, leaf))]
            choices = [list(found) for found in options]
            chosen = allotted(choices, slots)
            for found, seed in zip(options, chosen or [best for best, *_ in choices]):
                plan, cycles = found[seed].applied(plan, seed), cycles + seed.cycles
        return plan, cycles

    def _options(self, form: Directives, leaf: int) -> dict[Seed, _Order]:
        """The seeds of one innermost loop, the best first, each with its order of the loops."""
        if (form, leaf) not in self._seeded:
            found: dict[Seed, _Order] = {}
            written = self.trees.chains(form)[leaf]
            others = () if self._is_slight(written) else orders(self.trees, form, written)
            for moved in (form, *others):
                chain = self.trees.chains(moved)[leaf]
                order = _Order(moved[len(form) :], _names(chain), _names(written))
                axes = self.unrolling.axes(moved, chain)
                if len(axes[-1].factors) > 1:
                    axes[-1] = replace(axes[-1], recurrence=self.unrolling.recurrence(chain))
                model = SeedModel(chain, axes, self.arch, self.price)
                self._models[form, leaf, order.names] = model
                for seed in seeds(model):
                    found.setdefault(seed, order)
            self._seeded[form, leaf] = dict(sorted(found.items(), key=lambda x: x[0].cycles))
        return self._seeded[form, leaf]

    def _is_slight(self, chain: Sequence[Loop]) -> bool:
        """Whether it has too little to do for the order of its loops to be worth a look."""
        ops = math.prod(loop.level.trips or math.inf for loop in chain) * len(chain[-1].body)
        return ops / len(self.arch.tiles) < _SLIGHT * self.price

    def unrolled_away(
        self, chains: Sequence[Sequence[Loop]], plain: Candidate | None
    ) -> Iterator[dict[str, int]]:
        """Factors that remove the short innermost loops, and then the short loops around those.

        Sibling loops keep their parent on the host until the last of them is gone, and so does a
        loop with an op for the host.
        """
        is_split = plain is not None and any(kernel.hosted for kernel in plain.forecast.kernels)
        factors: dict[str, int] = {}
        for depth in (1, 2) if chains[1:] or is_split else ():
            before = dict(factors)
            for chain in (chain for chain in chains if len(chain) > depth):
                trips = [loop.level.trips or 0 for loop in chain[-depth:]]
                is_free = all(self.trees.is_free(loop.name) for loop in chain[-depth:])
                is_alone = len(loops_in([chain[-depth]])) == depth
                if (
                    is_free
                    and is_alone
                    and max(trips) <= _SHORT
                    and 1 < math.prod(trips) <= _MOST_COPIES
                ):
                    factors[chain[-depth].name] = trips[0]
            if factors != before and (len(factors) > 1 or is_split):
                yield dict(factors)

    def seeded(self, start: Candidate, leaf: int) -> Iterator[Plan]:
        """The best few of each order, in turns, then those that are a third of their size.

        The seeds cannot see a recurrence through memory, nor what the array will find hard to map.
        """
        options = self._options(start.plan.form, leaf)
        room = self.arch.ctrl_mem_items
        if len(self.trees.chains(start.plan.form)) > 1:
            iis = sorted(kernel.least_ii for kernel in start.forecast.kernels)
            room = max(room - sum(iis[:-1]), room // 2)
        queues: dict[object, list[Plan]] = defaultdict(list)
        for seed, order in options.items():
            for most in (most for most in (room, room // 3) if seed.slots <= most):
                for keeps_inner in dict.fromkeys((False, seed.factors[-1] == 1)):
                    if len(queue := queues[order, most, keeps_inner]) < _FIRST_SEEDS:
                        queue.append(order.applied(start.plan, seed))
        return (plan for turn in zip_longest(*queues.values()) for plan in turn if plan)

    def neighbours(self, plan: Plan, leaf: int, is_thorough: bool = False) -> Iterator[Plan]:
        """The likeliest first: one more switch, another factor, and one switch fewer."""
        switches = [name for name in self.switches if name != "reassociate"]
        for name in (name for name in switches if name not in plan.switches):
            yield replace(plan, switches=plan.switches | {name})
        chain: Sequence[Loop] = self.trees.chains(plan.ordered)[leaf]
        for loop, axis in reversed(list(zip(chain, self.unrolling.axes(plan.ordered, chain)))):
            now, count = dict(plan.factors).get(loop.name, 1), loop.level.trips or 0
            for pool in ([n for n in axis.factors if count % n == 0], axis.factors):
                for factor in [n for n in pool if n > now][:1] + [n for n in pool if n < now][-1:]:
                    yield plan.with_factors({loop.name: factor})
            if (count or 1) % now:
                yield replace(plan, masks=plan.masks ^ {loop.name})
        for name in (name for name in switches if name in plan.switches - {"fuse_units"}):
            if is_thorough:
                yield replace(plan, switches=plan.switches - {name})

    def _counted(self, plan: Plan) -> list[float]:
        """The seeds' cycles for each innermost loop of a plan; 0 where they cannot tell."""
        found, factors = [], dict(plan.factors)
        for leaf, chain in enumerate(self.trees.chains(plan.ordered)):
            names = _names(chain)
            model = self._models.get((plan.form, leaf, names))
            seed = model and model.seed(tuple(factors.get(name, 1) for name in names))
            is_unknown = not model or factors.get(names[-1], 1) == chain[-1].level.trips
            found.append(seed.cycles if seed else 0 if is_unknown else math.inf)
        return found

    def may_beat(self, plan: Plan, best: Candidate, leaf: int) -> bool:
        """Whether the seeds leave hope, if what they missed in the best plan may be this loop's."""
        chain, factors = self.trees.chains(plan.ordered)[leaf], dict(plan.factors)
        copies = math.prod(factors.get(loop.name, 1) for loop in chain)
        if copies > capacity(self.arch):
            return False
        old, new = self._counted(best.plan), self._counted(plan)
        is_reordered = plan.orders != best.plan.orders and plan.factors == best.plan.factors
        if is_reordered and new == old:
            return False
        if math.inf in old or not old[leaf]:
            return True
        missed = max(best.cycles - sum(old), 0)
        return new[leaf] <= _HOPEFUL * old[leaf] + LAUNCH + missed
