import itertools

import numpy as np
import polars as pl
import pytest

from discrepancy_plugins.workbench import compare

NAME, VALUE = (
    '<img src=x onerror="window.ran=1"> $x^2$',
    "</td><script>window.ran=1</script>{{7*7}}",
)


def open_folds(page):
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")


def moved_tables():
    """In B, z rises where a category holds, and y no longer follows x."""
    rng = np.random.default_rng(0)
    for in_b in (0, 1):
        x, noise, z, wide = rng.normal(size=(4, 2000))
        kind = rng.choice(["plain", VALUE], 2000, p=[0.8, 0.2])
        day = (20_000 + 200 * wide).astype("datetime64[D]")
        columns = {"x": x, "y": noise + x * (1 - in_b), "z": z + in_b * (kind == VALUE)}
        yield pl.DataFrame(
            {NAME: kind, **columns, "day": day, "sum": 1e7 * rng.lognormal(size=2000)}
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
    assert NAME in browser_page.inner_text("#leads li")
    assert browser_page.locator("figure:visible h3").all_inner_texts() == [NAME]
    open_folds(browser_page)
    assert browser_page.inner_text("#columns td") == NAME
    assert VALUE in browser_page.inner_text("#typical")
    assert browser_page.locator("script, img").count() == 0
    assert browser_page.locator("figure").count() == 3
    assert browser_page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.slow
def test_segments_and_relationships_are_drawn_with_axes_that_can_be_read(tmp_path, browser_page):
    compare(*moved_tables()).save_report(path := tmp_path / "report.html")
    browser_page.set_viewport_size({"width": 340, "height": 800})
    browser_page.goto(path.as_uri())
    assert f"Where {NAME} = {VALUE}" in browser_page.inner_text("#segments h3")
    assert browser_page.locator("#relationships figure:has-text('x with y') path.line").count() == 2
    for link in browser_page.locator("#leads a").all():
        assert browser_page.locator(link.get_attribute("href")).is_visible()
    open_folds(browser_page)
    for figure in browser_page.locator("figure").all():
        ticks = [each.bounding_box() for each in figure.locator(".ticks.across span").all()]
        assert len(ticks) >= 2 and figure.locator(".axis.across").inner_text()
        assert all(a["x"] + a["width"] <= b["x"] for a, b in itertools.pairwise(ticks))
    assert browser_page.locator("script, img").count() == 0
    assert browser_page.evaluate("document.documentElement.scrollWidth") <= 340


@pytest.mark.slow
def test_a_notebook_keeps_its_own_style(browser_page):
    own = "<h1>t</h1><h2>t</h2><p class='a quiet'>t</p><table><tr><td>t</td></tr></table><a>t</a>"
    styles = """[...document.querySelectorAll('html, body, #own *')].map(each => {
        const style = getComputedStyle(each);
        return ['font', 'color', 'margin', 'padding', 'maxWidth'].map(name => style[name])
    })"""
    browser_page.set_content(f"<div id=own>{own}</div>")
    plain = browser_page.evaluate(styles)
    browser_page.set_content(f"<div id=own>{own}</div>{compare(*moved_tables())._repr_html_()}")
    assert browser_page.evaluate(styles) == plain
    assert browser_page.inner_text("header h1") == "The tables differ"


def test_bars_count_the_rows_between_round_edges(rng):
    a, b = (
        pl.DataFrame({"x": rng.normal(50, 9, 300), "y": rng.lognormal(0, 2, 300)}) for _ in "ab"
    )
    for column in compare(a, b).columns:
        edges = [bar.span[0] for bar in column.bars[1:]]
        counts, _ = np.histogram(b[column.name], [-np.inf, *edges, np.inf])
        assert [bar.b for bar in column.bars] == pytest.approx(counts / 300)
        assert all(each == float(f"{each:.2g}") for each in edges) and counts.max() < 100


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
