"""Spot text columns that are not categories, as a CSV file with one odd cell produces them."""

import re

import numpy as np

from ._messages import warn

_SIGN, _CURRENCY = r"[-+−]?", r"[$€£¥₹]?"
# Digits after a leading zero are a code, such as a postcode, and not a quantity.
_DIGITS = r"(?:(?!0\d)\d+(?:[ ,.'_\u00a0\u202f]\d{2,3})*(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?"
_UNIT = r"[kcm]?m|[km]?g|lbs?|m?l|m?s|min|h|°[cf]?|[kmgt]b|kwh?"
_NUMBER = re.compile(rf"{_SIGN}{_CURRENCY} ?{_SIGN}{_DIGITS}(?: ?(?:%|{_CURRENCY})| (?:{_UNIT}))")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)|(?:19|20)\d\d-(?:0\d|1[012])"
    rf"|\d\d?[- ]{_MONTH}[- ]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
)
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m|z|utc|[-+]\d\d(?::?\d\d)?)?"
_DATE = re.compile(rf"(?:{_DAY})(?:[ t]{_CLOCK})?|{_CLOCK}")
_PLACEHOLDERS = {"", "-", "--", ".", "?", "na", "n/a", "#n/a", "nan", "null", "none", "missing"}

_SAMPLE = 200  # categories that are looked at
_LONGEST = 48  # characters; longer text is no number or date, and would slow the patterns
_MOST = 0.9
_FEWEST_IDENTIFIERS = 50  # in a smaller table, honest categories need not repeat


def warn_if_mistyped(categories: np.ndarray, n_rows: int, label: str) -> None:
    """Warn if a column with text in ``n_rows`` seems to hold numbers, dates or identifiers."""
    sample = categories[:: max(1, len(categories) // _SAMPLE)]
    texts = [text for text in map(str.strip, sample) if text.lower() not in _PLACEHOLDERS]
    for pattern, noun in ((_DATE, "dates or times"), (_NUMBER, "numbers")):
        matches = [
            text for text in texts if len(text) <= _LONGEST and pattern.fullmatch(text.lower())
        ]
        odd = set(texts).difference(matches)
        has_one_word = len(matches) >= 3 and len(odd) == 1 and not re.search(r"\d", odd.pop())
        if has_one_word or (matches and len(matches) >= _MOST * len(texts)):
            warn(
                f"{label} is text that looks like {noun} (such as {matches[0]!r}), and is read as "
                "unordered categories. Convert it, or give it a category dtype if that is meant."
            )
            return
    if n_rows >= _FEWEST_IDENTIFIERS and len(categories) > _MOST * n_rows:
        warn(
            f"{label} looks like identifiers: it has {len(categories)} different strings in "
            f"{n_rows} rows, so a model can only memorise it. Drop it, or give it a category "
            "dtype if that is meant."
        )
