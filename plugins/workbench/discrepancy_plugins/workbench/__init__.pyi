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
from .ranking.results import RankedColumn
from .ranking.scores import information_scores
from .ranks import rank_columns
from .report.comparison import Comparison
from .report.evaluation import Evaluation
from .report.ranking import Ranking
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
    "RankedColumn",
    "Ranking",
    "RelationshipResult",
    "Segment",
    "TableModel",
    "TypicalRow",
    "compare",
    "evaluate",
    "fit_table",
    "information_scores",
    "load_table",
    "rank_columns",
]
