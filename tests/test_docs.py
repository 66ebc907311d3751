import doctest
import re
from pathlib import Path

import pytest

import discrepancy_core as dc

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_runs_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text(encoding="utf-8")
    # A block that includes a file is run by that file's own tests.
    blocks = re.findall(r"```python\n(?!--8<--)(.*?)```", text, re.DOTALL)
    exec("".join(blocks), {"__name__": __name__})
    for target in re.findall(r"\]\(([\w./]+\.(?:md|png))[#)]", text):
        assert (page.parent / target).exists()


@pytest.mark.parametrize(
    "documented", [dc.Objective, dc.Information, dc.FDivergence, dc.AbstractFDivergence.exact]
)
def test_docstrings(documented):
    example = doctest.DocTestParser().get_doctest(documented.__doc__, {}, "example", None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed
