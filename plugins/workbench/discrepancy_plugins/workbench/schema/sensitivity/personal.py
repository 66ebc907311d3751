"""Text that points to a person, known by its form and not by its column's name."""

import re
from functools import cache
from importlib import resources

import polars as pl

_STREET = (
    "st|street|rd|road|ave|avenue|blvd|boulevard|ln|lane|dr|drive|way|ct|court|pl|place|square|"
    "terrace|close|crescent|hwy|highway|pkwy|parkway|circle|trail|gardens|row|mews"
)
_FORMS = {
    "e-mail address": r"[^\s@]+@[^\s@]+\.\p{L}{2,}",
    "phone, card or tax number": (
        r"^(\+|00)\d[\d ()./-]{6,}\d|\(\d{2,5}\) ?\d[\d -]{4,}\d|"
        r"(^|\s)(0\d{1,5}[ ./-]|(\d{1,6}[ ./-]){2,5})\d{2,9}( ?x\d+)?($|\s)"
    ),
    "masked card number": r"[*xX•]{4}[ -]?\d{4}$",
    "bank account": r"\b[A-Z]{2}\d\d( ?[A-Z\d]{4}){3,7}",
    "network address": r"\b(\d{1,3}\.){3}\d{1,3}\b|(?i:\b([\da-f]{1,4}[:-]){5,7}[\da-f]{1,4}\b)",
    "hash or UUID": r"(?i)\b[\da-f]{8}(-?[\da-f]{4}){2,}",
    "number, then street": (
        rf"(?i)\b\d+[a-z]?,? (\p{{L}}[\p{{L}}.'-]* |\d+(st|nd|rd|th) )+({_STREET})\b"
    ),
    "street, then number": (
        r"(?i)(stra(ß|ss)e|str\.|weg|gasse|platz|allee|straat|laan|gatan|vägen|vej|gata) \d|"
        r"\b(rue|via|viale|calle|avenida|rua|ul\.|ulica|chemin|piazza) \p{L}.*\d|\d,? (rue|chemin) "
    ),
    "postal address": r"(?i:\bp\.? ?o\.? box \d|\b(apt|suite)\.? \d)|,? [A-Z]{2} \d{5}\b",
}
# Fewer digits than this are more often a range, a date or a version than a phone number.
_FEWEST_PHONE_DIGITS = 9
# Shorter names are part of too many other words.
_NAME_LENGTHS = range(5, 12)
_WORD = r"\p{L}[\p{L}\p{M}'’.-]*"
_CJK_NAME = r"^[\p{Han}\p{Hangul}]{2,3}$"


def share(flags: pl.Series) -> float:
    """The share of values for which one of the tests below holds."""
    return float(flags.sum()) / len(flags)


def has_personal_form(values: pl.Series) -> pl.Series:
    """Whether each value holds an e-mail or street address, a phone or card number, or the like."""
    forms = dict(_FORMS)
    phones = values.str.contains(forms.pop("phone, card or tax number"))
    phones &= values.str.count_matches(r"\d") >= _FEWEST_PHONE_DIGITS
    # Long numbers are judged by the column, since an account's code looks like a hash.
    others = values.str.contains("|".join(f"(?:{form})" for form in forms.values()))
    return phones | (others & ~values.str.contains(r"^\d+$"))


def is_phrase(values: pl.Series) -> pl.Series:
    """Whether each value is two to five words with no digit, as a full name is."""
    return values.str.contains(rf"^{_WORD}((, ?|[ _]){_WORD}){{1,4}}$|^\p{{L}}+\.\p{{L}}+$")


def is_full_name(values: pl.Series) -> pl.Series:
    """Whether each value is a few words with a known given name, or an initial and a surname."""
    given, family = _known_names()
    words = values.str.to_lowercase().str.extract_all(r"[\p{L}\p{M}]+")
    has_given = words.list.eval(pl.element().is_in(given.implode())).list.any()
    has_family = words.list.eval(pl.element().is_in(family.implode())).list.any()
    has_initial = values.str.contains(r"\b\p{Lu}\.|^\p{Lu} | \p{Lu}$|^(Mrs?|Ms|Miss|Dr)\b")
    return is_phrase(values) & (has_given | (has_family & has_initial))


def mentions_person(values: pl.Series) -> pl.Series:
    """Whether each value holds a known given name and then a known surname, both capitalised."""
    given, family = _known_names()
    pairs = values.str.extract_all(r"\p{Lu}\p{Ll}+ \p{Lu}\p{Ll}+")
    words = pl.element().str.to_lowercase().str.split(" ")
    is_name = words.list.first().is_in(given.implode()) & words.list.last().is_in(family.implode())
    return pairs.list.eval(is_name).list.any()


def is_single_name(values: pl.Series) -> pl.Series:
    """Whether each value is one known given name or surname, or a Chinese or Korean name."""
    known = pl.concat(_known_names()).implode()
    surname_first = values.str.contains(_CJK_NAME) & values.str.head(1).is_in(known)
    return values.str.to_lowercase().str.strip_chars_end("0123456789").is_in(known) | surname_first


def is_user_name(values: pl.Series) -> pl.Series:
    """Whether each value is one word in lower case that begins or ends with a known name."""
    known = pl.concat(_known_names()).implode()
    letters = values.str.replace_all(r"[\d._-]", "")
    ends = (end(length) for end in (letters.str.head, letters.str.tail) for length in _NAME_LENGTHS)
    has_name = pl.select(pl.any_horizontal(each.is_in(known) for each in ends)).to_series()
    return values.str.contains(r"^\p{Ll}[\p{Ll}\d._-]{4,}$") & has_name


def passes_luhn(digits: str) -> bool:
    """Whether a number has the first digit, length and check digit of a payment card's."""
    if not re.fullmatch("[2-6][0-9]{12,18}", digits):
        return False
    backwards = list(map(int, reversed(digits)))
    doubled = [sum(divmod(2 * digit, 10)) for digit in backwards[1::2]]
    return (sum(backwards[::2]) + sum(doubled)) % 10 == 0


@cache
def _known_names() -> tuple[pl.Series, pl.Series]:
    """Common given names and surnames, in lower case."""
    folder = resources.files(str(__package__)) / "names"
    given, family = (
        pl.Series((folder / file).read_text("utf-8").split())
        for file in ("given.txt", "family.txt")
    )
    return given, family
