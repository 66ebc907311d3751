"""Which columns of a table are the target, are known, and are to be measured."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from ..io.options import name_key
from ..schema.fields import UNUSED, Column, Table
from ..schema.tables import check_named


@dataclass(frozen=True)
class Question:
    """Columns by their role.

    Attributes:
        target: What is told about.
        given: What is known already.
        candidates: What tells: the columns named, or else all that are of use.
        together: Whether the candidates were named, and so are measured as one.
        set_aside: The other columns, each with the reason.
    """

    target: list[Column]
    given: list[Column]
    candidates: list[Column]
    together: bool
    set_aside: dict[str, str]

    @classmethod
    def of(cls, table: Table, x: Sequence[str], y: Sequence[str], given: Sequence[str]) -> Self:
        """The roles that these names give."""
        named, target, known = (_keys(names, table) for names in (x, y, given))
        if not target:
            raise ValueError("No target is named. Give the column to tell about as y.")
        if both := set(known) & {*named, *target}:
            name = table.columns[min(both)].field.name
            raise ValueError(f"Column {name!r} is both given and measured. Name it only once.")
        others = [] if x else [key for key in table.columns if key not in (*target, *known)]
        fields = {key: table.columns[key].field for key in others}
        set_aside = {it.name: UNUSED[it.kind] for it in fields.values() if it.kind in UNUSED}
        candidates = named or [key for key, it in fields.items() if it.kind not in UNUSED]
        roles = ([table.columns[key] for key in keys] for keys in (target, known, candidates))
        return cls(*roles, together=bool(x), set_aside=set_aside)

    def without_groups(self, name: str | None) -> Self:
        """The same, with the column that names the groups set aside unless it was asked about."""
        if name is None or self.together or name in names_of([*self.target, *self.given]):
            return self
        candidates = [each for each in self.candidates if each.field.name != name]
        set_aside = {**self.set_aside, name: "names the groups"}
        return replace(self, candidates=candidates, set_aside=set_aside)


def names_of(columns: Sequence[Column]) -> tuple[str, ...]:
    """As the header spells them."""
    return tuple(each.field.name for each in columns)


def _keys(names: Sequence[str], table: Table) -> list[str]:
    """Commas part names, unless a column has the whole as its name."""
    known = set(map(name_key, table.header))
    names = [part for n in names for part in ([n] if name_key(n) in known else n.split(","))]
    check_named(names, table.header)
    for name in names:
        column = table.columns.get(name_key(name))
        if column is None:
            raise ValueError(f"Column {name!r} is needed, but --columns or --ignore drops it.")
        if column.field.kind == "nested":
            raise ValueError(f"Column {name!r} holds {UNUSED['nested']}. Spread it over several.")
    return sorted(set(map(name_key, names)))
