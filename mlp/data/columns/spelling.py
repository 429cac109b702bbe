"""Cells such as `1,250` and `01/02/2024` have two readings. The rest of their file decides."""

from collections.abc import Collection
from dataclasses import dataclass, field

from mlp.errors import MlpError

DAY_FIRST, MONTH_FIRST = "day first", "month first"
NAMES = {".": "a decimal point", ",": "a decimal comma"}
NAMES |= {DAY_FIRST: "the day first", MONTH_FIRST: "the month first"}
REMEDIES = {
    "decimal": "set data.decimal (--decimal) to '.' or ','",
    "day_first": "set data.day_first (--day-first, --no-day-first) if these are dates",
}


@dataclass(frozen=True)
class Proof:
    """What a column's cells show. Those of a file's chunks are joined with `|`."""

    shown: dict[str, str] = field(default_factory=dict)
    """For a spelling, a cell that no other can read."""
    unsure: frozenset[str] = frozenset()
    """Examples of the cells that have two readings."""

    def __or__(self, other: "Proof") -> "Proof":
        return Proof(other.shown | self.shown, self.unsure | other.unsure)

    @property
    def only(self) -> str | None:
        return next(iter(self.shown)) if len(self.shown) == 1 else None

    @property
    def example(self) -> str:
        """An unsure cell, with a comma if any has one."""
        return max(self.unsure, key=lambda cell: ("," in cell, cell), default="")

    def choose(
        self, name: str, option: str, stated: str | None, hints: list[Collection[str | None]]
    ) -> str | None:
        """The column's own proof, else the stated spelling, else the first hint with one answer."""
        against = [(spelling, cell) for spelling, cell in self.shown.items() if spelling != stated]
        if self.unsure and stated and self.only and against:
            raise MlpError(
                f"Column {name!r} holds {against[0][1]!r}, which has {NAMES[self.only]}, but the "
                f"option {option} says {NAMES[stated]}; correct the cell or the option."
            )
        agreed = (set(hint) - {None} for hint in hints if not self.shown)
        found = self.only or stated or next((h.pop() for h in agreed if len(h) == 1), None)
        if self.unsure and not found:
            both = ", beside both {!r} and {!r}".format(*self.shown.values()) if self.shown else ""
            raise MlpError(
                f"Column {name!r} holds {self.example!r}, which can be read in two ways{both}; "
                f"{REMEDIES[option]}."
            )
        return found
