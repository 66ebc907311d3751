import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib import image

import discrepancy_core as dc

EXAMPLES = Path(__file__).parents[1] / "examples"
DRAWING = [
    each.stem for each in sorted(EXAMPLES.glob("[a-z]*.py")) if "_shared" in each.read_text()
]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setattr(sys, "argv", ["", "--quick"])
    return lambda name: runpy.run_path(str(EXAMPLES / f"{name}.py"))


@pytest.mark.parametrize("name", DRAWING)
def test_each_draws_its_picture(name, run):
    if name == "text_drift":
        pytest.importorskip("sentence_transformers", reason="`nox -s embeddings` runs this one.")
    found = run(name)
    if name == "causal_graph":
        causes = {("weather", "heating"), ("weather", "cooling")}
        assert found["edges"]["discrepancy"] == causes | {("heating", "bill"), ("cooling", "bill")}
    assert image.imread(f"out/{name}.png").std() > 0.02


def test_the_penguins(run, capsys):
    run("penguins")
    said = capsys.readouterr().out
    assert "Chinstrap: they differ" in said and "Adelie: no difference found" in said
    generated, one_species = (
        float(re.search(rf"{each} +(\S+)", said)[1]) for each in ("generated", "only")
    )
    assert generated < one_species / 10


def test_the_two_coins(browser_page):
    def shown():
        return [float(browser_page.inner_text(each)) for each in ("#score", "#kl")]

    browser_page.goto((EXAMPLES / "coins.html").as_uri())
    for chance in (0.8, 0.3):
        browser_page.locator("#q").fill(str(chance))
        truth = dc.KL().exact([0.5, 0.5], [chance, 1 - chance])
        assert shown()[0] < truth - 0.01
        browser_page.click("#best")
        np.testing.assert_allclose(shown(), truth, atol=1e-3)
    browser_page.click("#saddle")
    assert shown() == [0, 0]


def test_the_tutorials_plugin_is_short():
    assert len((EXAMPLES / "plugin/discrepancy_waves.py").read_text().splitlines()) < 40
