"""`evaluate` exposes generators whose faults are known, and passes fresh real rows."""

import json
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import norm
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score

from discrepancy_plugins.workbench import evaluate
from discrepancy_plugins.workbench.cli.main import main
from discrepancy_plugins.workbench.evaluation import detection
from discrepancy_plugins.workbench.evaluation.auc import auc_with_influence
from discrepancy_plugins.workbench.evaluation.tables import read_together
from discrepancy_plugins.workbench.io.options import Options

slow = pytest.mark.slow
EITHER = pytest.mark.parametrize("held_out", [True, pytest.param(False, marks=slow)])


def people(rows, rng):
    """Three modes, of which the one with `group` 2 holds a fifth of the rows."""
    group = rng.choice(3, rows, p=[0.4, 0.4, 0.2])
    height = 6 * group + rng.normal(size=rows)
    return pl.DataFrame(
        {
            "group": np.array(["low", "middle", "high"])[group],
            "height": height,
            "weight": height + rng.normal(size=rows),
            "income": np.where(rng.random(rows) < 0.1, np.nan, rng.lognormal(size=rows)),
            "joined": pl.Series(rng.integers(19_000, 21_000, rows)).cast(pl.Date),
        }
    )


def noisy(rows, rng):
    numbers = "height", "weight", "income"
    return rows.with_columns(rows[name] + rng.normal(0, 0.01, len(rows)) for name in numbers)


def shuffled(rows):
    return rows.with_columns(each.shuffle(seed) for seed, each in enumerate(rows))


def kinds(result):
    return {each.kind for each in result.problems}


@pytest.fixture
def tables(rng):
    return people(600, rng), people(600, rng), people(600, rng)


@EITHER
def test_fresh_rows_pass(tables, held_out):
    real, holdout, fresh = tables
    result = evaluate(real, fresh, holdout if held_out else None, target="group")
    assert result.passed and result.verdict == "The synthetic table passes for real."
    assert result.detection.interval[0] < 0.5 < result.detection.interval[1]
    assert result.usefulness.retained == pytest.approx(1, abs=0.02)
    # A ball is empty if its five nearest rows are all from its own table.
    assert result.support.recall.synthetic == pytest.approx(1 - 2**-5, abs=0.03)
    assert (result.copying.nearer is not None) == held_out
    assert any("Without a holdout" in note for note in result.notes) != held_out


@pytest.mark.parametrize("held_out", [True, False])
@pytest.mark.parametrize(
    ("share", "noise"),
    [
        (1, False),
        (0.05, True),
        pytest.param(1, True, marks=slow),
        pytest.param(0.05, False, marks=slow),
    ],
)
def test_a_generator_that_copies(tables, rng, held_out, share, noise):
    real, holdout, fresh = tables
    count = int(share * len(real))
    copies = noisy(real, rng) if noise else real
    synthetic = pl.concat([copies[:count], fresh[count:]])
    result = evaluate(real, synthetic, holdout if held_out else None)
    assert kinds(result) == {"copying"} and "copies" in result.verdict
    found = result.copying.near if noise else result.copying.exact
    assert found.copied and found.share == pytest.approx(share, rel=0.25)
    # With folds drawn at random, a whole copy scores under 0.3.
    assert result.detection.auc == pytest.approx(0.5, abs=0.05)


@EITHER
def test_a_generator_that_drops_a_mode(tables, rng, held_out):
    real, holdout, _ = tables
    synthetic = people(900, rng).filter(pl.col("group") != "high")
    result = evaluate(real, synthetic, holdout if held_out else None)
    assert "leaves out" in result.verdict and not result.copying.copies
    assert result.support.recall.synthetic == pytest.approx(0.8, abs=0.06)
    assert result.detection.auc == pytest.approx(0.6, abs=0.05)
    assert {each.name for each in result.wrong_columns} == {"group", "height", "weight"}


@EITHER
def test_a_generator_that_shuffles_each_column(tables, held_out):
    real, holdout, _ = tables
    result = evaluate(real, shuffled(real), holdout if held_out else None, target="weight")
    assert {"detection", "precision", "relationships", "usefulness"} <= kinds(result)
    assert not result.copying.copies and not result.wrong_columns
    tied = {("group", "height"), ("group", "weight"), ("height", "weight")}
    assert {each.names for each in result.relationships} == tied
    assert set(result.detection.telling) <= {"group", "height", "weight"}
    explained, error = result.usefulness.metrics
    assert explained.synthetic < 0.2 and explained.baseline == pytest.approx(0, abs=0.03)
    # The best model misses by a standard normal, whose mean size is sqrt(2 / pi).
    assert error.real == pytest.approx(np.sqrt(2 / np.pi), rel=0.2)


def test_the_share_nearer_to_training_follows_its_definition(rng):
    real, holdout, synthetic = (rng.normal(size=(rows, 3)) for rows in (300, 100, 200))
    labels = [rng.integers(3, size=len(each)) for each in (real, holdout, synthetic)]
    nearest = [
        np.min(
            cdist(synthetic, rows, "cityblock", w=1 / np.ptp(real, axis=0))
            + 2 * (labels[2][:, None] != own),
            axis=1,
        )
        for rows, own in zip((real, holdout), labels, strict=False)
    ]
    real, holdout, synthetic = (
        pl.DataFrame(rows).with_columns(kind=np.array(["p", "q", "r"])[own])
        for rows, own in zip((real, holdout, synthetic), labels, strict=True)
    )
    nearer = evaluate(real, synthetic, holdout).copying.nearer
    assert nearer.observed == pytest.approx(np.mean(nearest[0] < nearest[1]))
    assert nearer.expected == 0.75 and nearer.interval[0] < 0.5 < nearer.interval[1]


def test_auc_and_its_variance(rng):
    scores, positive = rng.integers(5, size=500).astype(float), rng.random(500) < 0.3
    assert auc_with_influence(scores, positive)[0] == pytest.approx(roc_auc_score(positive, scores))
    # Mann and Whitney's variance, with no ties and no difference.
    influence = auc_with_influence(rng.random(500), positive)[1]
    variance = 501 / (12 * positive.sum() * (~positive).sum())
    assert influence @ influence == pytest.approx(variance, rel=0.15)


def detected(held_out, synthetic):
    rng = np.random.default_rng(0)
    tables = read_together(held_out, synthetic, None, Options(), rng)
    return detection.detect(tables, tables.real, rng, held_out=True, explain=False)


def test_the_interval_holds_the_best_auc(rng):
    found = detected(rng.normal(size=(1500, 1)), rng.normal(2, size=(4000, 1)))
    assert found.interval[0] < norm.cdf(2**0.5) < found.interval[1] < found.interval[0] + 0.04
    assert found.rows == 1500 and f"AUC {found.auc:.2f}" in found.summary


@slow
def test_detection_agrees_with_plain_cross_validation(rng):
    real, synthetic = rng.normal(size=(4000, 5)), rng.laplace(size=(4000, 5))
    trees = HistGradientBoostingClassifier(max_iter=200, early_stopping=True, random_state=0)
    rows, labels = np.vstack([real, synthetic]), np.arange(8000) >= 4000
    expected = cross_val_score(trees, rows, labels, cv=3, scoring="roc_auc").mean()
    assert detected(real, synthetic).auc == pytest.approx(expected, abs=0.015)


@slow
def test_a_fold_that_stopped_before_it_found_the_fault_goes_on(monkeypatch):
    def mean_auc():
        found = []
        for seed in range(5):
            real, synthetic = np.random.default_rng(seed).normal(size=(2, 1500, 40))
            real[:, 1] = 0.99 * real[:, 0] + 0.141 * real[:, 1]
            found.append(detected(real, synthetic).auc)
        return np.mean(found)

    usual = mean_auc()
    monkeypatch.setattr(detection, "_STALLED", np.inf)
    assert usual > mean_auc() + 0.01


@slow
def test_order_identifiers_and_sizes_tell_nothing(rng):
    real, holdout, fresh = people(2000, rng), people(200, rng), people(700, rng)
    plain = evaluate(real, fresh, holdout)
    numbered = [
        table.sort("height", descending=bool(start)).with_row_index("id", start)
        for table, start in ((real, 0), (fresh, 5000), (holdout, 9000))
    ]
    # This generator took the identifier for a quantity.
    numbered[1] = numbered[1].with_columns(pl.col("id") + 0.5)
    result = evaluate(*numbered)
    assert result.passed and result.set_aside == {"id": "identifiers"}
    assert (result.detection, result.copying) == (plain.detection, plain.copying)


@slow
@pytest.mark.parametrize("held_out", [0, 200, 2000])
def test_a_table_of_few_kinds_of_row(rng, held_out):
    def table(rows):
        first = rng.integers(4, size=rows)
        columns = first, (first + rng.binomial(3, 0.2, rows)) % 4, rng.integers(3, size=rows)
        return pl.DataFrame({f"c{n}": np.array(list("wxyz"))[it] for n, it in enumerate(columns)})

    real, holdout = table(2000), table(held_out) if held_out else None
    fresh = evaluate(real, table(2000), holdout)
    assert fresh.passed and fresh.copying.exact.share > 0.95
    if held_out:
        assert fresh.copying.nearer.share == pytest.approx(0.5, abs=0.02)
    copy = evaluate(real, real, holdout)
    assert kinds(copy) == {"copying"} and copy.detection.interval[1] >= 0.5
    mixed = evaluate(real, shuffled(real), holdout)
    assert "relationships" in kinds(mixed) and not mixed.copying.copies


@slow
def test_to_reuse_rare_categories_is_not_to_copy(rng):
    def table(shops):
        return people(len(shops), rng).with_columns(shop=pl.Series(shops).cast(str) + "th")

    shops = rng.integers(1500, size=(2, 5000))
    result = evaluate(table(shops[0]), table(shops[0]), table(shops[1]), target="shop")
    assert "shop" not in result.set_aside and not result.copying.copies
    assert result.copying.nearer.interval[0] < 0.5 < result.copying.nearer.interval[1]


@slow
def test_to_be_near_a_crowd_is_not_to_copy(rng):
    """Beside populations, all rates of growth are one point."""
    growth = rng.random(400) < 0.5
    values = np.where(growth[:, None], 1e-3, 1e9) * rng.lognormal(size=(400, 3))
    real = pl.DataFrame(values).with_columns(measure=np.where(growth, "growth", "population"))
    assert not evaluate(real, shuffled(real)).copying.copies


@slow
def test_a_holdout_from_another_period_accuses_nobody(rng):
    rows = people(1800, rng).sort("joined")
    real, fresh, later = rows[:1200:2], rows[1:1200:2], rows[1200:]
    result = evaluate(real, fresh, later)
    assert result.passed and "not a random part" in result.notes[0]
    assert evaluate(real, noisy(real, rng), later).copying.copies


@slow
def test_without_a_holdout_copies_do_not_seem_useful(rng):
    noise = pl.DataFrame(rng.normal(size=(900, 4)))
    result = evaluate(noise, noise, target="column_0").usefulness
    assert result.metrics[0].synthetic < 0.05 and result.retained is None


@slow
def test_wrong_columns_and_fractions(tables, rng):
    real, _, fresh = (each.with_columns(visits=rng.poisson(500, 600)) for each in tables)
    synthetic = fresh.drop("income").with_columns(
        pl.col("visits") + 0.001, extra=1, joined=pl.lit("soon")
    )
    result = evaluate(real, synthetic)
    assert set(result.set_aside) == {"income", "joined", "extra"} and "schema" in kinds(result)
    assert [each.name for each in result.wrong_columns] == ["visits"]
    assert "fractions" in result.columns[0].summary


@slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [None, 1.0, 1e300])
@pytest.mark.parametrize("rows", [30, 200])
def test_a_generator_that_collapses(tmp_path, rng, value, rows):
    real = pl.DataFrame(rng.normal(size=(rows, 2)))
    synthetic = real.with_columns(pl.lit(value, pl.Float64).alias(name) for name in real.columns)
    result = evaluate(real, synthetic, target="column_0")
    result.save_report(tmp_path / "page.html")
    assert not result.passed and not result.copying.copies


@slow
def test_a_wide_table_has_its_relationship_named(rng):
    real, synthetic = rng.normal(size=(2, 400, 300))
    real[:, 1] += 3 * real[:, 0]
    result = evaluate(real, synthetic)
    assert [each.names for each in result.relationships] == [("column 1", "column 2")]


@slow
def test_a_large_table_is_sampled_but_every_copy_is_counted(rng):
    real, synthetic = rng.normal(size=(2, 120_000, 2))
    synthetic[:60] = real[:60]
    result = evaluate(real, synthetic, rng.normal(size=(20_000, 2)))
    assert result.copying.exact.copied and result.copying.exact.share == 60 / 120_000
    assert any("12,000 for detection" in note for note in result.notes)


def test_personal_values_are_judged_and_never_shown(tmp_path, rng):
    given = ["Maria", "James", "Priya", "Ahmed", "Sofia", "Lukas"]
    emails = [f"{n:x}@example.org" for n in rng.integers(2**40, size=300)]
    remarks = [f"kind {n % 30}" for n in range(299)] + ["zebulon"]
    real = pl.DataFrame(
        {"email": emails, "who": rng.choice(given, 300), "remark": remarks, "x": rng.random(300)}
    )
    synthetic = real.with_columns(x=rng.random(300), who=pl.lit("Maria"), remark=pl.lit("zebulon"))
    result = evaluate(real, synthetic, target="who")
    assert result.copying.identifiers == {"email": 1} and "gives away" in result.verdict
    result.save_report(tmp_path / "page.html")
    shown = str(result) + json.dumps(asdict(result)) + (tmp_path / "page.html").read_text("utf-8")
    assert not [each for each in (*emails, *given, "zebulon") if each in shown]


@slow
def test_made_up_names_are_no_fault(tables, rng):
    real, _, fresh = tables
    names = rng.choice(["Maria", "James", "Priya", "Ahmed", "Sofia", "Lukas"], 600)
    orders = [f"order-{n}" for n in range(600)]
    made_up = [f"who {n % 6}" for n in range(600)]
    result = evaluate(
        real.with_columns(who=names, key=pl.Series(orders)),
        fresh.with_columns(who=pl.Series(made_up), key=pl.Series(orders)),
    )
    assert result.passed and set(result.set_aside) == {"who", "key"}


def test_bad_input_is_refused(tables):
    real, holdout, fresh = tables
    cases = {
        "too few": lambda: evaluate(real, fresh[:10]),
        "No column": lambda: evaluate(real, fresh.rename(lambda name: name + "2")),
        "A holdout needs": lambda: evaluate(real, fresh, holdout.drop("height")),
        "also in the real table": lambda: evaluate(real, fresh, real[:200]),
        "Did you mean 'height'": lambda: evaluate(real, fresh, target="heigth"),
        "was left out": lambda: evaluate(real, fresh.drop("group"), target="group"),
        "No other column": lambda: evaluate(real, fresh, target="group", columns=["group"]),
    }
    for words, call in cases.items():
        with pytest.raises(ValueError, match=words):
            call()


def test_the_command(tables, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    real, holdout, _ = tables
    real[:200].write_csv("real.csv")
    real[:200].write_parquet("copy.parquet")
    holdout[:200].write_csv("holdout.csv")
    command = ["evaluate", "real.csv", "copy.parquet", "--holdout", "holdout.csv"]
    assert main([*command, "--json", "--report", "page.html"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["copying"]["nearer"]["share"] == found["copying"]["exact"]["share"] == 1
    assert not found["passed"] and found["verdict"] in (tmp_path / "page.html").read_text("utf-8")
    assert main([*command, "--report", "holdout.csv"]) == 2
    assert "is the input file" in capsys.readouterr().err


@slow
def test_only_evaluate_waits_for_scikit_learn_and_it_needs_no_jax():
    script = """
import sys, numpy as np
import discrepancy_plugins.workbench.cli.main
from discrepancy_plugins.workbench import compare, evaluate
a, b = np.random.default_rng(0).normal(size=(2, 100, 2))
compare(a, b)
assert "sklearn" not in sys.modules
evaluate(a, b)
assert "jax" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@slow
def test_the_page_leads_with_the_verdict_and_keeps_text_as_text(tmp_path, browser_page, tables):
    name, value = '<img src=x onerror="window.ran=1">' * 2, "</td><script>window.ran=1</script>"
    real, holdout, _ = (
        each.with_columns(pl.col("group").replace("high", value)).rename({"group": name})
        for each in tables
    )
    synthetic = shuffled(real.filter(pl.col(name) != value))
    result = evaluate(real, synthetic, holdout, target=name)
    result.save_report(path := tmp_path / "page.html", (value, name))
    requests = []
    browser_page.on("request", lambda request: requests.append(request.url))
    browser_page.goto(path.as_uri())
    assert requests == [path.as_uri()] and browser_page.locator("script, img").count() == 0
    assert browser_page.inner_text("body").startswith(result.verdict)
    assert name in browser_page.inner_text("#columns")
    assert value in browser_page.inner_text("#distributions")
    figures = browser_page.locator("figure")
    assert figures.count() == figures.locator(".axis.across").count()
    assert result.verdict in result._repr_html_() and "<html" not in result._repr_html_()
    for width in (340, 1400):
        browser_page.set_viewport_size({"width": width, "height": 800})
        assert browser_page.evaluate("document.documentElement.scrollWidth") <= width
