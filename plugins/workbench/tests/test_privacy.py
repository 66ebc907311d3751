"""Personal data reaches no model, sample, report or JSON unless it is named to keep."""

import json
from dataclasses import asdict

import numpy as np
import polars as pl
import pytest
from safetensors import safe_open

from discrepancy_plugins.workbench import compare, fit_table

PEOPLE, ROWS = 60, 1200
GIVEN = ["Maria", "James", "Priya", "Ahmed", "Sofia", "Lukas", "Chloe", "Mateo", "Olga", "Kenji"]
FAMILY = ["Garcia", "Smith", "Patel", "Khan", "Rossi", "Weber"]
NAMES = [f"{given} {family}" for given in GIVEN for family in FAMILY]
DIGITS = np.random.default_rng(0).integers(10**15, size=PEOPLE).tolist()
SYLLABLES = ["".join("bcdfghjklm"[int(d)] + "o" for d in f"{n:015}"[:4]).title() for n in DIGITS]
SECRETS = {
    "e-mail": [f"{name.replace(' ', '.')}@example.org" for name in NAMES],
    "name": NAMES,
    "name, turned round": [", ".join(name.upper().split()[::-1]) for name in NAMES],
    "name in a remark": [f"Ask for {name} at the door on arrival" for name in NAMES],
    "given name": GIVEN * 6,
    "name that no list has": [f"{a} {b}" for a, b in zip(SYLLABLES, SYLLABLES[::-1], strict=True)],
    "address": [f"{n + 1} {each} Street" for n, each in enumerate(SYLLABLES)],
    "German address": [f"{each}straße {n + 1}" for n, each in enumerate(SYLLABLES)],
    "phone": [f"({200 + n % 700}) 555-{n % 10_000:04}" for n in DIGITS],
    "phone with a plus": [f"+4915{n % 10**9:09}" for n in DIGITS],
    "phone as a number": [2 * 10**9 + n % (7 * 10**9) for n in DIGITS],
    "card": [" ".join(f"4{n:015}"[i : i + 4] for i in range(0, 16, 4)) for n in DIGITS],
    "card as a number": [4 * 10**15 + n for n in DIGITS],
    "tax number": [f"{n % 900 + 100}-{n % 97:02}-{n % 9973:04}" for n in DIGITS],
    "bank account": [f"DE89370{n:015}" for n in DIGITS],
    "network address": [f"198.51.100.{n + 100}" for n in range(PEOPLE)],
    "user name": [name.lower().replace(" ", "") + str(n % 7) for n, name in enumerate(NAMES)],
    "number plate": [f"{each[:4].upper()} {n:03}" for n, each in enumerate(SYLLABLES)],
    "customer key": [f"CU-{n % 10**6:06}" for n in DIGITS],
    "customer number": [10**6 + n % (9 * 10**6) for n in DIGITS],
}


def orders(secrets, people):
    rng = np.random.default_rng(len(people))
    who = rng.choice(people, ROWS)
    columns = {f"c{n}": pl.Series(each).gather(who) for n, each in enumerate(secrets)}
    return pl.DataFrame(columns | {"price": rng.lognormal(size=ROWS)})


def leaks(text):
    text = text.lower().replace(",", "")
    return [
        kind
        for kind, values in SECRETS.items()
        if any(str(each).lower().replace(",", "") in text for each in values)
    ]


def stored(model, path):
    model.save(path)
    with safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["discrepancy"])["metadata"]


def test_nothing_personal_reaches_a_comparison(tmp_path):
    a, b = (orders(SECRETS.values(), people) for people in (range(40), range(10, PEOPLE)))
    result = compare(a, b.with_columns(pl.col("price") + 1))
    result.save_report(tmp_path / "page.html")
    assert result.differ and not leaks(str(result) + (tmp_path / "page.html").read_text("utf-8"))
    assert not leaks(json.dumps(asdict(result), ensure_ascii=False))


def test_nothing_personal_reaches_a_model_or_its_samples(tmp_path):
    table = orders(SECRETS.values(), range(PEOPLE))
    model = fit_table(table, "energy", steps=2)
    assert not leaks(json.dumps(stored(model, tmp_path / "model"), ensure_ascii=False))
    sample = model.sample(300)
    assert sample.columns == table.columns and not leaks(sample.write_csv())
    assert not any(sample.null_count().row(0))
    assert all(any(name in note for note in model.notes) for name in table.columns[:-1])


@pytest.mark.parametrize("options", [{"keep": ["c0", "c1"]}, {"columns": ["c0", "c1", "price"]}])
def test_a_column_that_is_named_is_kept(options):
    table = orders([SECRETS["e-mail"], SECRETS["card as a number"]], range(PEOPLE))
    sample = fit_table(table, "energy", steps=2, **options).sample(3000)
    assert set(sample["c0"]) == set(table["c0"]) and set(sample["c1"]) == set(table["c1"])
    assert {"c0", "c1"} <= {each.name for each in compare(table, table, **options).columns}


def test_personal_cells_that_stray_into_other_columns_stay_hidden(tmp_path):
    a = orders([["web", "shop", "app"] * 20, list(range(PEOPLE))], range(PEOPLE))
    slipped = pl.int_range(pl.len()) % 40 == 0
    b = a.with_columns(
        c0=pl.when(slipped).then(pl.lit(SECRETS["e-mail"][0])).otherwise("c0"),
        c1=pl.when(slipped).then(pl.lit(NAMES[0])).otherwise(pl.col("c1").cast(pl.String)),
    )
    result = compare(a, b)
    assert len(result.findings) == 2 and not leaks(json.dumps(asdict(result)))
    assert not leaks(json.dumps(stored(fit_table(b, "energy", steps=2), tmp_path / "model")))


def test_a_model_stores_only_values_that_many_rows_share(rng, tmp_path):
    table = pl.DataFrame(
        {
            "amount": np.where(rng.random(ROWS) < 0.3, 0, rng.lognormal(5, 2, ROWS).round(2)),
            "visits": rng.geometric(0.02, ROWS),
            "kind": [f"k{n}" for n in rng.zipf(1.5, ROWS) % 200],
        }
    )
    model = fit_table(table, "energy", steps=2)
    for column, marginal in zip(table, stored(model, tmp_path / "model")["marginals"], strict=True):
        counts = dict(column.value_counts().iter_rows())
        assert {each for each in marginal["levels"] if each in counts} == {
            value for value, count in counts.items() if count >= 10
        }
    amounts = model.sample(20_000)["amount"]
    assert (amounts == 0).mean() == pytest.approx((table["amount"] == 0).mean(), abs=0.015)
    for share in (0.5, 0.9):
        assert amounts.quantile(share) == pytest.approx(table["amount"].quantile(share), rel=0.15)


def test_ordinary_categories_are_not_taken_for_people(rng):
    kinds = {
        "a": ["White", "Black", "Brown", "Green", "Gray", "Blue"],
        "b": ["United States", "South Korea", "France", "New Zealand", "Jordan", "Peru"],
        "c": ["April", "May", "June", "July", "August"],
        "d": [f"sku-{n:04}" for n in range(100)],
        "e": ["10000-12500", "12500-15000", "15000-20000"],
    }
    table = pl.DataFrame({name: rng.choice(values, ROWS) for name, values in kinds.items()})
    result = compare(table, table)
    assert not result.set_aside and not result.notes
