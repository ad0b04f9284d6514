"""What a spec says without effect, gathered into few warnings."""

from collections.abc import Container, Sequence

from neura.errors import Diagnostic, Location


class Notes:
    """A collector of what a file says without effect, to be given as warnings."""

    def __init__(self) -> None:
        self.unused: dict[str, Location] = {}
        self._causes: dict[str, dict[Location, str]] = {}

    def add(self, where: Location, cause: str, fix: str) -> None:
        """Notes with the same way out become one warning."""
        self._causes.setdefault(fix, {}).setdefault(where, cause)

    def _places(self) -> set[Location]:
        return {*self.unused.values(), *(at for causes in self._causes.values() for at in causes)}

    def merge(self, arrays: Sequence["Notes"], aimed: Container[Location]) -> None:
        """Takes the notes that hold for every array, and those on text `aimed` at one array."""
        shared = set.intersection(*(array_notes._places() for array_notes in arrays))
        taken: set[Location] = set()
        for array_notes in arrays:
            kept = {at for at in array_notes._places() - taken if at in shared or at in aimed}
            taken |= kept
            for key, where in array_notes.unused.items():
                if where in kept:
                    self.unused.setdefault(key, where)
            for fix, causes in array_notes._causes.items():
                for where in kept & causes.keys():
                    self.add(where, causes[where], fix)

    def warnings(self) -> list[Diagnostic]:
        if self.unused:
            keys = sorted(self.unused, key=self.unused.__getitem__)
            self.add(
                self.unused[keys[0]],
                f"keys without effect on compiling or simulating: {', '.join(keys)}",
                "they can be removed, unless another tool reads this file",
            )
        warnings = []
        for fix, causes in self._causes.items():
            where, *others = sorted(causes)
            more = f" (and {len(others)} more like it)" if others else ""
            warnings.append((where, Diagnostic("warning", causes[where] + more, where, fix)))
        return [warning for _, warning in sorted(warnings, key=lambda pair: pair[0])]
