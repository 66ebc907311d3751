"""One line on how good a generator is, for the end of a fit.

No rows are held out for it. The few that a table could spare would give the trees too little to
find a fault with, and the model would lose their rare values and their exceptions to a rule.
"""

import discrepancy_core as dc
from discrepancy_core import extend

from ..io.options import name_key
from ..schema.fields import LABELLED, Column, Table
from ..synthesis.drawing import draw
from ..synthesis.model import TableModel
from .detection import detect
from .tables import FEWEST_ROWS, Tables

# Finding the twins among this many rows of each table takes about two seconds.
_MOST_ROWS, _MOST_CELLS = 6000, 120_000
_FEWEST_ROWS_WHEN_WIDE = 1000
_RANDOM_STREAM = 21
_CAVEAT = "These are its training rows, which flatter it; evaluate can judge it on held-out ones."


def judge_on_training_rows(model: TableModel, table: Table, key: dc.Seed) -> str:
    """How well boosted trees tell a model's rows from those of the table that it was fitted on."""
    if table.rows < FEWEST_ROWS:
        return f"The model was not judged, which takes {FEWEST_ROWS} rows."
    learned = {place: column for place, column in enumerate(model.columns) if column.width}
    fields = {place: column.field for place, column in learned.items()}
    judged = {p: f for p, f in fields.items() if not (f.private and f.kind in LABELLED)}
    if not judged:
        return "The model was not judged, since all its values are made up."

    rng = extend.host_rng(key, _RANDOM_STREAM)
    count = min(table.rows, _MOST_ROWS, max(_MOST_CELLS // len(judged), _FEWEST_ROWS_WHEN_WIDE))
    rows = rng.choice(table.rows, count, replace=False)
    drawn = draw(model.fit, learned, count, int(rng.integers(2**31)), {})
    sides = []
    for place, field in judged.items():
        real = table.columns[name_key(field.name)].values.gather(rows)
        sides.append([Column(field, real), Column(field, drawn[place].cast(real.dtype))])
    tables = Tables.of(sides, [table], {}, rng)
    return f"{detect(tables, tables.real, rng, held_out=False, explain=False).summary} {_CAVEAT}"
