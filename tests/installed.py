"""Run by nox in an environment that holds one plugin and what it declares."""

import importlib
import subprocess
import sys
from pathlib import Path

import numpy as np

import discrepancy_core as dc

name = sys.argv[1]
for package in (dc, importlib.import_module(f"discrepancy_plugins.{name}")):
    folder = Path(package.__file__).parent
    assert "site-packages" in folder.parts and (folder / "py.typed").exists()

x, y = np.random.default_rng(0).normal(size=(2, 100, 2))
if name == "workbench":
    for path, rows in (("a.csv", x), ("b.csv", y + 2)):
        np.savetxt(path, rows, delimiter=",", header="u,v", comments="")
    command = [Path(sys.executable).with_name("discrepancy"), "compare", "a.csv", "b.csv"]
    said = subprocess.check_output([*command, "--report", "page.html"], text=True)
    assert said.startswith("The tables differ") and "<h1>" in Path("page.html").read_text("utf-8")
elif name == "monitor":
    package.Monitor(x).save("state")
    assert package.Monitor.load("state").update(y + 2)[1].alarm
else:
    own = [each for each, info in dc.methods().items() if info.distribution.endswith(f"-{name}")]
    if dc.methods()[own[0]].verbs == ("fit",):
        dc.fit(x + 5, own[0], steps=2).save("model")
        assert abs(dc.load("model").sample(500).mean() - 5) < 0.5
    elif "two_sample_test" in dc.methods()[own[0]].verbs:
        assert dc.two_sample_test(x, y + 2, own[0]).p_value <= 0.01
    else:
        assert dc.independence_test(x, x + y / 5, own[0], permutations=199).p_value <= 0.01
