"""False alarms of `compare` on two real tables, and whether it finds and places four changes.

The tables are ggplot2's diamonds, as plotnine ships them, and the RAND Health Insurance
Experiment, as statsmodels does. Each has ten columns.
"""

import numpy as np
from plotnine.data import diamonds
from statsmodels.datasets import randhie

from discrepancy_plugins.workbench import compare

ROWS, HALVINGS, CHANGES = 3000, 400, 40
health = randhie.load_pandas().data.assign(idp=lambda t: t.idp.map({0: "no plan", 1: "plan"}))
# Each with a column of categories, and a correlated pair.
TABLES = {
    "diamonds": (diamonds.astype({"cut": str}), "cut", ("depth", "table")),
    "health": (health, "idp", ("lpi", "fmde")),
}


def halves(table, rng):
    rows = table.iloc[rng.choice(len(table), 2 * ROWS, replace=False)].reset_index(drop=True)
    return rows[:ROWS], rows[ROWS:]


def placed(a, b, column, values):
    result = compare(a, b.assign(**{column: values}))
    return result, [each.name for each in result.changed]


def trial(table, category, pair, rng):
    """For each change: whether it was found and placed, and whether anything else was named."""
    a, b = halves(table, rng)
    number, anywhere = rng.choice(table.select_dtypes("number").columns), rng.choice(table.columns)
    some = rng.random(ROWS) < 0.08
    for column, values in (
        (number, b[number] + 0.2 * table[number].std()),
        (category, b[category].mask(some, "new")),
        (anywhere, b[anywhere].mask(some)),
    ):
        result, changed = placed(a, b, column, values)
        yield column in changed, len(changed) > 1 or bool(result.relationships)
    result, changed = placed(a, b, pair[0], rng.permutation(b[pair[0]]))
    stray = any(pair[0] not in names for names in result.relationships)
    yield result.differ and set(pair) in map(set, result.relationships), stray or bool(changed)


print(
    "| Table | False alarms | Shift | New category | Gone missing | Shuffled |\n" + "|---" * 6 + "|"
)
for name, (table, *columns) in TABLES.items():
    rng = np.random.default_rng(0)
    alarms = np.mean([compare(*halves(table, rng), key=n).differ for n in range(HALVINGS)])
    rates = np.mean([list(trial(table, *columns, rng)) for _ in range(CHANGES)], axis=0)
    cells = " | ".join(f"{found:.0%} ({more:.0%})" for found, more in rates)
    print(f"| {name} | {alarms:.1%} | {cells} |", flush=True)
