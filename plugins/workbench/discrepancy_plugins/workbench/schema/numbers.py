"""Numbers as people write them."""

import polars as pl

from .fields import Reading, where

# Digits may be grouped by the other mark, a space or an apostrophe; in India, by twos.
_PATTERNS = {
    ".": r"^[-+]?(([1-9]\d{0,2}([, ']\d{2,3})*[, ']\d{3}|\d+)(\.\d*)?|\.\d+)([eE][-+]?\d+)?$",
    ",": r"^[-+]?(([1-9]\d{0,2}([. ']\d{3})+|\d+)(,\d*)?|,\d+)([eE][-+]?\d+)?$",
}
# The most traded currencies by name: three capitals alone may as well begin a part number.
_CURRENCY = (
    r"(?:US|[ACR]|NZ|HK)?\p{Sc}|USD|EUR|JPY|GBP|CNY|RMB|AUD|CAD|CHF|HKD|SGD|SEK|KRW|NOK|NZD|INR|"
    r"MXN|TWD|ZAR|BRL|DKK|PLN|THB|ILS|IDR|CZK|AED|TRY|HUF|CLP|SAR|PHP|MYR|COP|RUB|RON|kr\.?|zł|Kč"
)
_UNIT = r"^[-+]?[\d.,]+ ?([\p{L}°/²³]{1,6})$"
# Fewer values than this with one unit, such as three doses, are taken for categories.
_FEWEST_WITH_UNIT = 10
_LARGEST = 1e300


def read_numbers(cells: pl.Series) -> dict[str, Reading]:
    """Distinct cells under each decimal mark.

    A percentage is read as its share. A currency, or a unit that the column shares, is dropped.
    """
    cells = cells.str.normalize("NFKC").str.replace_many(["\u2212", "\u2019"], ["-", "'"])
    cells, units = _without_units(cells)
    note = f"dropped {', '.join(units)} from the numbers" if units else None
    cells = cells.str.replace(r"^\((.*)\)$|^(.*\d)-$", "-${1}${2}")
    is_percentage = cells.str.ends_with("%")
    divisor = pl.select(pl.when(is_percentage).then(100.0).otherwise(1.0)).to_series()
    bare = cells.str.replace_all(r"\s*%$|^'", "")
    readings = {}
    for mark, pattern in _PATTERNS.items():
        grouping = ".,".replace(mark, "")
        digits = bare.str.replace_all(f"[ '{grouping}]", "").str.replace(",", ".", literal=True)
        values = digits.cast(pl.Float64, strict=False) / divisor
        values = within_range(where(bare.str.contains(pattern), values))
        readings[mark] = Reading(values, note=note)
    return readings


def within_range(values: pl.Series) -> pl.Series:
    """Null for what is not finite, and the largest floats brought down to where sums still work."""
    usable = values.abs() <= _LARGEST
    return values if usable.all() else where(values.is_finite(), values.clip(-_LARGEST, _LARGEST))


def _without_units(cells: pl.Series) -> tuple[pl.Series, list[str]]:
    currencies = cells.filter(cells.str.contains(r"\d")).str.extract(f"({_CURRENCY})")
    if currencies.count():
        bare = cells.str.replace(rf"\s*({_CURRENCY})\s*", "")
        return bare, currencies.drop_nulls().unique().sort().to_list()
    units = cells.str.extract(_UNIT).drop_nulls()
    if len(units) >= max(_FEWEST_WITH_UNIT, len(cells) / 2) and units.n_unique() == 1:
        return cells.str.strip_suffix(units[0]).str.strip_chars(), [units[0]]
    return cells, []
