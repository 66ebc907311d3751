import doctest
import re
import runpy
from pathlib import Path

import pytest

import discrepancy_core as dc

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_runs_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text(encoding="utf-8")
    exec("".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {"__name__": __name__})
    for target in re.findall(r"\]\(([\w./]+\.(?:md|png))[#)]", text):
        assert (page.parent / target).exists()


@pytest.mark.parametrize("documented", [dc.Objective, dc.FDivergence, dc.AbstractFDivergence.exact])
def test_docstrings(documented):
    example = doctest.DocTestParser().get_doctest(documented.__doc__, {}, "example", None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


def test_the_penguins(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples/penguins.py"))
    said = capsys.readouterr().out
    assert "Chinstrap: they differ" in said and "Adelie: no difference found" in said
    generated, one_species = (
        float(re.search(rf"{each} +(\S+)", said)[1]) for each in ("generated", "only")
    )
    assert generated < one_species / 10
