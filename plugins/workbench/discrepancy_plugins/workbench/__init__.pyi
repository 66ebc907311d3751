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
    "Mix",
    "Period",
    "PeriodResult",
    "RankedColumn",
    "Ranking",
    "Reason",
    "RelationshipResult",
    "Segment",
    "TableModel",
    "TypicalRow",
    "Watch",
    "compare",
    "evaluate",
    "fit_table",
    "information_scores",
    "load_table",
    "rank_columns",
    "watch",
]
