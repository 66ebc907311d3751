import numpy as np
import polars as pl
import pytest

from discrepancy_plugins.workbench import compare

NAME, VALUE = (
    '<img src=x onerror="window.ran=1"> $x^2$',
    "</td><script>window.ran=1</script>{{7*7}}",
)


@pytest.mark.parametrize("width", [340, 1400])
def test_the_page_shows_the_result_and_keeps_text_as_text(tmp_path, browser_page, rng, width):
    a, b = (
        pl.DataFrame(
            {
                NAME: rng.choice(["plain", VALUE], 500, p=[1 - share, share]),
                "long" * 30: rng.normal(size=500),
                "gaps": np.where(rng.random(500) < 0.2, np.nan, rng.random(500)),
            }
        )
        for share in (0.1, 0.5)
    )
    compare(a, b).save_report(path := tmp_path / "report.html", (VALUE, "b"))
    requests = []
    browser_page.on("request", lambda request: requests.append(request.url))
    browser_page.set_viewport_size({"width": width, "height": 800})
    browser_page.goto(path.as_uri())
    assert requests == [path.as_uri()]
    assert browser_page.inner_text("h1").startswith("The tables differ")
    assert browser_page.inner_text("#columns td") == NAME
    assert VALUE in browser_page.inner_text("#typical")
    assert browser_page.locator("script, img").count() == 0
    assert browser_page.locator("figure").count() == 3
    assert browser_page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("odd", [np.inf, np.nan, np.finfo(float).max])
@pytest.mark.parametrize("rows", [30, 200])
def test_values_at_the_edge_of_floating_point(tmp_path, rng, odd, rows):
    a = pl.DataFrame({"x": rng.normal(size=200), "y": rng.normal(size=200)})
    b = a.with_columns(a["x"].clone().scatter(range(rows), odd))
    for first in (a, b):
        result = compare(first, b)
        result.save_report(tmp_path / "report.html")
        assert result.fails(min_effect=0.2) == (first is a)
