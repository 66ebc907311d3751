from .api import compare
from .compare.results import Bar, ColumnResult, Finding, Period, RelationshipResult, TypicalRow
from .report.comparison import Comparison
from .synthesis.fitting import fit_table
from .synthesis.model import TableModel, load_table

__all__ = [
    "Bar",
    "ColumnResult",
    "Comparison",
    "Finding",
    "Period",
    "RelationshipResult",
    "TableModel",
    "TypicalRow",
    "compare",
    "fit_table",
    "load_table",
]
