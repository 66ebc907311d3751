from .api import compare
from .compare.results import Bar, ColumnResult, Finding, Period, RelationshipResult, TypicalRow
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
    "Period",
    "RankedColumn",
    "Ranking",
    "RelationshipResult",
    "TableModel",
    "TypicalRow",
    "compare",
    "evaluate",
    "fit_table",
    "information_scores",
    "load_table",
    "rank_columns",
]
