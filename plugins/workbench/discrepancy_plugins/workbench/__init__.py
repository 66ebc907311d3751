"""Compare tables and fit generators to them, from Python or the command line."""

from ._compare import ColumnResult, Comparison, compare

__all__ = ["ColumnResult", "Comparison", "compare"]
