"""Whether two tables differ, and in which columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from jaxtyping import Float

from ._options import Options

if TYPE_CHECKING:
    from ._table import Table

_JOINT_PERMUTATIONS = 1999


@dataclass(frozen=True)
class ColumnResult:
    """`p_value` is about this column's own distribution, adjusted for all the tests made."""

    name: str
    p_value: float


@dataclass(frozen=True)
class Comparison:
    """What `compare` found.

    Attributes:
        p_value: For "the rows of both tables come from one distribution". It also sees changes
            in how columns go together.
        effect_size: The size of the difference in standard deviations; 0.2 is small.
        columns: The columns compared, the most clearly changed first.
        rows: How many rows each table has.
        set_aside: The columns not compared, each with the reason.
    """

    p_value: float
    effect_size: float
    columns: tuple[ColumnResult, ...]
    rows: tuple[int, int]
    set_aside: Mapping[str, str]


def compare(
    a: Any,
    b: Any,
    *,
    key: Any = 0,
    ignore: Sequence[str] = (),
    categories: Sequence[str] = (),
    decimal: Literal[".", ","] | None = None,
    dates: Literal["day-first", "month-first"] | None = None,
) -> Comparison:
    """Test whether two tables differ. Columns match by name, in any order or case.

    Args:
        a: The path of a CSV file, or a pandas or Polars data frame.
        b: The same.
        key: A JAX key or an integer.
        ignore: Columns to leave out.
        categories: Columns to read as categories, though they look like numbers or dates.
        decimal: The decimal mark, for files where it is ambiguous.
        dates: The order of day and month, for files where it is ambiguous.
    """
    # Imported late, so that the command's --help stays instant.
    import discrepancy_core as dc
    from discrepancy_plugins.mmd import mmd_adaptive

    from ._pooled import Pooled
    from ._table import check_named, read_table

    options = Options(ignore, categories, decimal, dates)
    first, second = read_table(a, options, "a"), read_table(b, options, "b")
    check_named(options, first, second)
    shared, set_aside = _match(first, second)
    columns = [Pooled.of(first.columns[each], second.columns[each]) for each in shared]

    features = np.stack([f for column in columns for f in column.features()], 1, dtype=np.float32)
    x, y = np.split(features, [first.rows])
    joint = dc.two_sample_test(x, y, mmd_adaptive(), permutations=_JOINT_PERMUTATIONS, key=key)

    # Enough that the least p-value survives its adjustment.
    rng, permutations = dc.host_rng(key, 6), int(np.clip(1000 * len(columns), 4000, 100_000)) - 1
    statistics = (column.permuted_statistics(permutations, rng) for column in columns)
    own = _holm(np.array([dc.p_value(each, 1e-9 * each.max()) for each in statistics]))
    # The columns and the joint test each get half of the level.
    own = np.minimum(2 * own, 1)
    ranked = [
        ColumnResult(columns[each].name, float(own[each])) for each in own.argsort(stable=True)
    ]
    overall = min(2 * joint.p_value, ranked[0].p_value)
    return Comparison(
        overall, joint.effect_size, tuple(ranked), (first.rows, second.rows), set_aside
    )


def _match(a: "Table", b: "Table") -> tuple[list[str], dict[str, str]]:
    """The keys of the columns to compare, sorted, and why the others are left out."""
    from ._table import reason_to_set_aside

    shared, set_aside = [], {}
    for key in sorted(a.columns.keys() | b.columns.keys()):
        found = {table.name: table.columns[key] for table in (a, b) if key in table.columns}
        name = next(iter(found.values())).name
        if key not in a.columns or key not in b.columns:
            set_aside[name] = f"only in {next(iter(found))}"
            continue
        sides = a.columns[key], b.columns[key]
        kinds = {each.kind.replace("boolean", "number") for each in sides} - {"empty"}
        reasons = [reason_to_set_aside(each) for each in sides if each.kind != "empty"]
        if len(kinds) > 1:
            raise ValueError(
                f"Column {name!r} holds {sides[0].kind} values in {a.name} but {sides[1].kind} "
                f"values in {b.name}. Name it in --categories or --ignore."
            )
        if all(reasons):
            set_aside[name] = reasons[0] if reasons else "empty"
        else:
            shared.append(key)
    if not shared:
        raise ValueError(
            f"{a.name} and {b.name} share no column that can be compared. Columns match by name: "
            "check that both have a header."
        )
    return shared, set_aside


def _holm(p_values: Float[np.ndarray, " tests"]) -> Float[np.ndarray, " tests"]:
    order, adjusted = p_values.argsort(), np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted
