"""Numbers as people write them."""

import polars as pl

# Digits may be grouped by the other mark, a space or an apostrophe; in India, by twos.
_PATTERNS = {
    ".": r"^[-+]?(([1-9]\d{0,2}([, ']\d{2,3})*[, ']\d{3}|\d+)(\.\d*)?|\.\d+)([eE][-+]?\d+)?$",
    ",": r"^[-+]?(([1-9]\d{0,2}([. ']\d{3})+|\d+)(,\d*)?|,\d+)([eE][-+]?\d+)?$",
}


def read_numbers(cells: pl.Series) -> dict[str, pl.Series]:
    """The cells under each decimal mark, null where they are not numbers that way."""
    percent = pl.select(pl.when(cells.str.ends_with("%")).then(0.01).otherwise(1.0)).to_series()
    bare = (
        cells.str.replace_many(["\u2212", "\u00a0", "\u202f", "\u2019"], ["-", " ", " ", "'"])
        .str.replace_all(r"\s*[$€£¥₹]\s*|\s*%$|^'", "")
        .str.replace(r"^\((.*)\)$|^(.*\d)-$", "-${1}${2}")
    )
    readings = {}
    for mark, pattern in _PATTERNS.items():
        digits = bare.str.replace_all(f"[ '{'.,'.replace(mark, '')}]", "").str.replace(",", ".")
        values = digits.cast(pl.Float64, strict=False) * percent
        readings[mark] = pl.select(pl.when(bare.str.contains(pattern)).then(values)).to_series()
    return readings
