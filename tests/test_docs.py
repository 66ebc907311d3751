import doctest
import inspect
import re
from pathlib import Path

import pytest

import discrepancy_core as dc
from discrepancy_core import extend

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


PUBLIC = {name: getattr(home, name) for home in (dc, extend) for name in home.__all__}
DOCUMENTED = {
    name: each
    for name, each in PUBLIC.items()
    if (inspect.isfunction(each) or inspect.isclass(each))
}
VERBS = ["estimate", "two_sample_test", "mutual_information", "independence_test", "fit"]


def examples_of(name):
    found = doctest.DocTestFinder().find(DOCUMENTED[name], name, module=False, globs={})
    return [each for each in found if each.examples]


@pytest.mark.parametrize(
    "name", [each for each in DOCUMENTED if each in VERBS or examples_of(each)]
)
def test_examples_in_docstrings(name):
    results = [doctest.DocTestRunner().run(each) for each in examples_of(name)]
    assert results and not any(each.failed for each in results)


@pytest.mark.parametrize("name", [n for n, each in DOCUMENTED.items() if inspect.isfunction(each)])
def test_a_public_function_describes_every_argument_and_its_result(name):
    signature, text = inspect.signature(DOCUMENTED[name]), inspect.getdoc(DOCUMENTED[name])
    assert list(signature.parameters) == re.findall(r"^    \**([a-z_]+): ", text, re.MULTILINE)
    assert signature.return_annotation is None or re.search("^(Returns|Yields):", text, re.M)
