"""Decide what a column of plain text holds: numbers, dates, times or categories."""

import re
from typing import NamedTuple

import numpy as np

from ._column import DATE, NUMBER, TEXT, TIME, has_long_integers, is_placeholder
from ._messages import warn
from ._parsing import UnreadableCellError, guess_date_formats, parse_cells

# These patterns read nothing. They tell text that must parse, or be refused, from labels.
_DIGITS = (
    r"(?:[1-9]\d{0,2}(?:,\d\d)*(?P<gap>[\s,.'’])\d{3}(?:(?P=gap)\d{3})*(?:(?!(?P=gap))[.,]\d+)?"
    r"|\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?"
)
_CURRENCY = (
    r"[a-z]{0,2}[$€£¥₹₩₽₺₪₫₱₦฿]|(?:kr|rs|rp|fr)\.?|usd|eur|gbp|jpy|cny|rmb|inr|chf|cad|aud|nzd|sek"
    r"|nok|dkk|pln|czk|huf|rub|try|brl|mxn|ars|clp|cop|zar|ngn|aed|sar|ils|krw|hkd|sgd|thb|idr|myr"
)
_UNIT = r"\s?[^\w\s#+][^\d\s]{0,3}|(?:\s[^\d\s]{1,12}){1,4}[23]?|[^\W\d_]{2,4}[23]?|[kmgshl]"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:19|20)\d\d|\d\d?[-/]\d\d?[-/]\d\d"
    rf"|\d\d\.[01]\d\.\d\d|(?:19|20)\d\d-(?:0[1-9]|1[012])|\d{{8}}(?=t)"
    rf"|\d\d?[- ]?{_MONTH}[- ]?\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
)
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m|z|utc|gmt|[-+]\d\d(?::?\d\d)?)?"
_PATTERNS = {
    DATE: re.compile(rf"(?:[a-z]{{3,9}}, )?(?:{_DAY})(?:,?[ t]\d[\d:.,+\- a-z]*)?"),
    TIME: re.compile(rf"(?:-?\d+ days?,? \+?)?{_CLOCK}"),
    NUMBER: re.compile(
        rf"[-+−(<>~]? ?(?:(?:{_CURRENCY})\s?)?[-+−(]?{_DIGITS}(?:{_UNIT})?\)?|[-+]?inf(?:inity)?"
        r"|true|false"
    ),
}
_VERSION = re.compile(r"\d+\.(?:0|[1-9]\d*)")
_ZERO_LED = re.compile(r"0\d+")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_NOT_LETTERS = re.compile(r"[\W\d_]+")

_SAMPLE = 200  # distinct values that are matched
_LONGEST = 48  # characters; longer text is no number or date, and would slow the patterns
_MOST = 0.9
_MOST_UNITS = 4  # numbers beside more words than these are codes, such as "11 Farming"
_MOST_LABELS = 25  # so few repeated values lose nothing as categories
_FEWEST_IDENTIFIERS = 50  # in a smaller table, true categories may not repeat


class TextType(NamedTuple):
    """How to read a column of text. Plain digits ``may_be_codes``, such as postcodes."""

    kind: str
    date_format: str | None = None
    may_be_codes: bool = False


def infer_text_type(distinct: np.ndarray, n_rows: int, label: str) -> TextType:
    """Judge a column by its ``distinct`` values. Refuse numbers or dates with no one reading."""
    kind = _apparent_kind(distinct[:: max(1, len(distinct) // _SAMPLE)].tolist())
    if kind == TEXT:
        return TextType(TEXT)
    texts = [text.strip() for text in distinct.tolist() if not is_placeholder(text)]
    try:
        if kind == NUMBER:
            return _number_type(texts, len(texts) < len(distinct), label)
        if kind == DATE:
            return TextType(DATE, _date_format(texts, label))
        parse_cells(texts, TIME)
        return TextType(TIME)
    except UnreadableCellError as error:
        if kind != DATE and len(texts) <= min(_MOST_LABELS, n_rows / 2):
            return TextType(TEXT)
        raise _refusal(label, kind, f"{error.cell!r} cannot be read as one") from None


def warn_if_identifiers(n_distinct: int, n_rows: int, label: str) -> None:
    """Warn of text that hardly ever repeats."""
    if n_rows >= _FEWEST_IDENTIFIERS and n_distinct > _MOST * n_rows:
        warn(
            f"{label} looks like identifiers: it has {n_distinct} different strings in "
            f"{n_rows} rows, so a model can only memorise it. Drop it, or give it a category "
            "dtype if that is meant."
        )


def _apparent_kind(sample: list[str]) -> str:
    texts = [text.strip().lower() for text in sample if not is_placeholder(text)]
    for kind, pattern in _PATTERNS.items():
        matches = [text for text in texts if len(text) <= _LONGEST and pattern.fullmatch(text)]
        if matches and len(matches) >= _MOST * len(texts):
            units = {_NOT_LETTERS.sub("", text) for text in matches}
            return TEXT if kind == NUMBER and len(units) > _MOST_UNITS else kind
    return TEXT


def _refusal(label: str, kind: str, cause: str) -> ValueError:
    return ValueError(
        f"{label} is text that looks like {kind}s, but {cause}. Convert the column to {kind}s, "
        "or give it a category dtype if its values are labels."
    )


def _are_versions(texts: list[str], numbers: np.ndarray) -> bool:
    """Tell whether a few labels such as "3.1" and "3.10" would merge as numbers."""
    is_few = len(texts) <= _MOST_LABELS and all(map(_VERSION.fullmatch, texts))
    return is_few and len(np.unique(numbers)) < len(set(texts))


def _number_type(texts: list[str], has_placeholders: bool, label: str) -> TextType:
    dotted = [text for text in texts if "." in text]
    if not dotted and any(map(_ZERO_LED.fullmatch, texts)):
        return TextType(TEXT)
    numbers = parse_cells(texts, NUMBER)
    is_mixed = 0 < len(dotted) < len(texts) and np.abs(numbers).max() < 1000
    if is_mixed and all(map(_THOUSANDS.fullmatch, dotted)):
        raise _refusal(label, NUMBER, f"the point in {dotted[0]!r} may mark thousands")
    if _are_versions(texts, numbers):
        return TextType(TEXT)
    if not all(map(str.isdigit, texts)):
        return TextType(NUMBER)
    if has_long_integers(numbers):
        return TextType(TEXT)
    # Without a placeholder to explain it, digits are often text on purpose.
    widths = set(map(len, texts))
    has_one_width = len(widths) == 1 and min(widths) >= 3
    return TextType(NUMBER, may_be_codes=has_one_width or not has_placeholders)


def _date_format(texts: list[str], label: str) -> str | None:
    """Return the one format that reads all the dates; None for ISO 8601."""
    try:
        parse_cells(texts, DATE)
    except UnreadableCellError as error:
        cell = error.cell
    else:
        return None
    readings: dict[bytes, str] = {}
    for date_format in guess_date_formats([cell, texts[len(texts) // 2], texts[-1]]):
        try:
            readings.setdefault(parse_cells(texts, DATE, date_format).tobytes(), date_format)
        except UnreadableCellError as error:
            cell = max(cell, error.cell, key=texts.index)
    if not readings:
        raise UnreadableCellError(cell)
    if len(readings) > 1:
        raise _refusal(label, DATE, f"{cell!r} may have the day or the month first")
    return readings.popitem()[1]
