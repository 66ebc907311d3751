"""Compare tables and fit generators to them, from Python or the command line."""

from ._compare import compare
from ._results import Bar, ColumnResult, Comparison, RelationshipResult, TypicalRow

__all__ = ["Bar", "ColumnResult", "Comparison", "RelationshipResult", "TypicalRow", "compare"]
