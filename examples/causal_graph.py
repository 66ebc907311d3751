"""Finding a causal graph: `independence_test` as the test of causal-learn's PC algorithm."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from _shared import panels, save, size
from causallearn.search.ConstraintBased.PC import pc
from causallearn.utils.cit import CIT_Base, register_ci_test

import discrepancy_core as dc


class Discrepancy(CIT_Base):
    """causal-learn calls this with two columns' numbers and those of the conditions."""

    def __init__(self, data: np.ndarray, **settings: Any) -> None:
        super().__init__(data, **settings)
        self.check_cache_method_consistent("discrepancy", "")

    def __call__(self, X: int, Y: int, condition_set: Sequence[int] | None = None) -> float:
        given = self.data[:, list(condition_set or ())]
        return dc.independence_test(self.data[:, X], self.data[:, Y], "mi", given=given).p_value


register_ci_test("discrepancy", Discrepancy)

# Both heating and cooling follow the weather, in curves, and the bill follows them.
rng = np.random.default_rng(0)
weather, *noise = rng.normal(size=(4, size(1500, 500)))
heating = np.maximum(-weather, 0) ** 1.5 + 0.4 * noise[0]
cooling = weather**2 + 0.6 * noise[1]
bill = heating + np.tanh(cooling) + 0.4 * noise[2]
names = ["weather", "heating", "cooling", "bill"]
table = np.column_stack([weather, heating, cooling, bill])

places = np.array([[0.0, 1.0], [-1.0, 0.0], [1.0, 0.0], [0.0, -1.0]])
edges = {}
plots = panels(2)
for plot, test in zip(plots, ("discrepancy", "fisherz"), strict=True):
    graph = pc(table, alpha=0.01, indep_test=test, show_progress=False).G.graph
    joined = np.argwhere(np.triu(graph != 0))
    edges[test] = {(names[a], names[b]) for a, b in joined}
    print(test, sorted(edges[test]))
    for pair in joined:
        plot.plot(*places[pair].T, color="0.4")
    for name, (left, up) in zip(names, places, strict=True):
        plot.text(left, up, name, ha="center", va="center", bbox={"facecolor": "white"})
    title = "with mi" if test == "discrepancy" else "with partial correlation"
    plot.set(title=title, xlim=(-1.4, 1.4), ylim=(-1.3, 1.3))
    plot.axis("off")
save(plots[0], "causal_graph")
