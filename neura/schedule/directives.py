"""The directives that a schedule can hold, once every figure is known."""

from dataclasses import dataclass, field

from neura.errors import Location

FIELDS: dict[str, tuple[str, ...]] = {
    "interchange": ("loops",),
    "tile": ("loops", "sizes"),
    "unroll": ("loop", "factor?"),
    "unroll_and_jam": ("loop", "factor?"),
    "unroll_masked": ("loop", "factor"),
    "skew": ("loops", "factor?"),
    "wavefront": ("loops",),
    "spill": ("loop",),
    "interleave": ("loop", "sizes?"),
    "fuse": ("loops",),
    "distribute": ("loop",),
    "flatten": ("loop",),
    "rfactor": ("loop", "factor"),
    "specialize": ("stage", "trips"),
    "compute_at": ("stage", "loop?"),
    "store_at": ("stage", "loop"),
    "on_host": ("stage",),
    "on_array": ("stage", "arrays?"),
    "transfer_at": ("loop",),
    "overlap": ("stage", "tiles"),
    **dict.fromkeys(
        (
            *("forward", "hoist", "keep_accumulators", "keep_recurrences", "keep_windows"),
            *("reduce_strength", "reassociate", "fuse_units"),
        ),
        ("stage",),
    ),
}
"""What each directive takes. `?` marks what may be left out."""

PLACING = ("on_host", "on_array", "transfer_at", "overlap")
"""These are noted, and carried out once the loops have their final form."""

LISTS = ("loops", "sizes", "arrays")
LOOP_FIELDS = ("loop", "loops")


@dataclass(frozen=True, slots=True)
class Directive:
    """One step of a schedule: a transform or a placement, and what it applies to.

    `numbers` are its factor, sizes, trips, arrays or tiles.
    """

    kind: str
    loops: tuple[str, ...] = ()
    numbers: tuple[int, ...] = ()
    stage: str = ""
    where: Location | None = field(default=None, compare=False)

    def fields(self) -> dict[str, tuple[str | int, ...]]:
        """Under their names in a schedule."""
        names = (spec.rstrip("?") for spec in FIELDS[self.kind])
        given: dict[str, tuple[str | int, ...]] = {"stage": (self.stage,)}
        given |= dict.fromkeys(LOOP_FIELDS, self.loops)
        return {name: values for name in names if (values := given.get(name, self.numbers))}

    def __str__(self) -> str:
        listed = ", ".join(str(value) for values in self.fields().values() for value in values)
        return f"{self.kind}({listed})"
