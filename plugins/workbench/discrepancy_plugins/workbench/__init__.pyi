from .api import compare
from .compare.results import Bar, ColumnResult, Finding, Period, RelationshipResult, TypicalRow
from .evaluating import evaluate
from .report.comparison import Comparison
from .report.evaluation import Evaluation
from .report.watch import Watch
from .synthesis.fitting import fit_table
from .synthesis.model import TableModel, load_table
from .watch.results import PeriodResult, Reason
from .watching import watch

__all__ = [
    "Bar",
    "ColumnResult",
    "Comparison",
    "Evaluation",
    "Finding",
    "Period",
    "PeriodResult",
    "Reason",
    "RelationshipResult",
    "TableModel",
    "TypicalRow",
    "Watch",
    "compare",
    "evaluate",
    "fit_table",
    "load_table",
    "watch",
]
