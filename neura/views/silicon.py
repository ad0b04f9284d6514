"""A bundle's area, clock, run time and energy, by the quick model."""

from dataclasses import dataclass

from neura.isa.bundle import Bundle
from neura.physical.circuit import estimate_circuit
from neura.physical.energy import count_events, energy_by_part
from neura.physical.technology import Technology
from neura.sim.machine import Run

_MILLION = 1e6
"""The report is in µm² and pJ. The model, and the tables that people read, are in mm² and µJ."""

_NAMED = 3
"""How many of the things that are left out a note names."""


@dataclass(frozen=True)
class Silicon:
    """The report's keys of these names. Those from `run_time_us` on are None without a run."""

    technology: str
    area_um2: float
    area_by_part: dict[str, float]
    clock_mhz: float
    clock_limited_by: str
    left_out: tuple[str, ...]
    run_time_us: float | None = None
    energy_pj: float | None = None
    energy_by_part: dict[str, float] | None = None

    def rows(self) -> list[list[str]]:
        """A table by part, with its heading and its sums."""
        columns = {"mm²": {**self.area_by_part, "all": self.area_um2}}
        if self.energy_by_part and self.energy_pj is not None:
            columns["µJ"] = {**self.energy_by_part, "all": self.energy_pj}
        parts = [*(self.energy_by_part or self.area_by_part), "all"]
        rows = (
            [part, *(spelt(each.get(part, 0) / _MILLION) for each in columns.values())]
            for part in parts
        )
        return [["part", *columns], *(row for row in rows if any(row[1:]))]

    def notes(self) -> list[str]:
        time = (
            ""
            if self.run_time_us is None
            else f", so the run takes {spelt(self.run_time_us) or 0} µs"
        )
        notes = [
            f"The clock is {spelt(self.clock_mhz)} MHz, set by {self.clock_limited_by}{time}.",
            f"These are estimates for {self.technology}, before layout.",
        ]
        if names := list(self.left_out[::-1]):
            more = f" and {len(names) - _NAMED} more" if names[_NAMED:] else ""
            notes.append(f"They leave out {', '.join(names[:_NAMED])}{more}.")
        return notes


def significant(figure: float, digits: int = 4) -> float:
    return float(f"{figure:.{digits}g}")


def spelt(figure: float | None) -> str:
    """To three digits, with no exponent. Zero is left blank."""
    if not figure:
        return ""
    exponent = int(f"{figure:.2e}".partition("e")[2])
    return f"{significant(figure, 3):,.{max(2 - exponent, 0)}f}"


def silicon_of(bundle: Bundle, run: Run | None, technology: Technology) -> Silicon:
    circuit = estimate_circuit(bundle.arch, technology)
    events = run and count_events(bundle, run)
    energy = energy_by_part(events, bundle.arch, circuit, technology) if events else None
    return Silicon(
        technology.name,
        significant(circuit.area * _MILLION),
        {part: significant(area * _MILLION) for part, area in circuit.areas.items()},
        significant(circuit.clock_mhz),
        circuit.limited_by,
        circuit.left_out,
        significant(run.cycles.total / circuit.clock_mhz) if run else None,
        significant(sum(energy.values()) * _MILLION) if energy else None,
        {part: significant(x * _MILLION) for part, x in energy.items()} if energy else None,
    )
