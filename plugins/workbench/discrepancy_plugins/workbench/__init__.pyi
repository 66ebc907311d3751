from .api import compare
from .compare.results import (
    Bar,
    ColumnResult,
    Finding,
    Mix,
    Period,
    RelationshipResult,
    Segment,
    TypicalRow,
)
from .evaluating import evaluate
from .report.comparison import Comparison
from .report.evaluation import Evaluation
from .synthesis.fitting import fit_table
from .synthesis.model import TableModel, load_table

__all__ = [
    "Bar",
    "ColumnResult",
    "Comparison",
    "Evaluation",
    "Finding",
    "Mix",
    "Period",
    "RelationshipResult",
    "Segment",
    "TableModel",
    "TypicalRow",
    "compare",
    "evaluate",
    "fit_table",
    "load_table",
]
