"""What the examples share. Each writes its picture to out/, and runs small with --quick."""

import sys
from pathlib import Path
from typing import Any, TypeVar

from matplotlib.figure import Figure

_Size = TypeVar("_Size")


def size(full: _Size, quick: _Size) -> _Size:
    return quick if "--quick" in sys.argv else full


def panels(count: int = 1) -> Any:
    """One set of axes, or a row of them."""
    return Figure((1.6 + 3.4 * count, 3.2), layout="constrained").subplots(1, count)


def save(axes: Any, name: str) -> None:
    for each in axes.figure.axes:
        each.spines[["top", "right"]].set_visible(False)
        if each.get_legend_handles_labels()[0]:
            each.legend(frameon=False, fontsize="small")
    Path("out").mkdir(exist_ok=True)
    axes.figure.savefig(f"out/{name}.png", dpi=100)
    print(f"Wrote out/{name}.png")
