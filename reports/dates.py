"""The year, month or day of dates, as archives and the supported languages write them."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

#: The length of each period's prefix of an ISO date.
PERIOD_LENGTHS = {"year": 4, "month": 7, "day": 10}

_LANGUAGES = ["en", "fr", "de", "it", "es", "pl", "ru", "el", "ka", "ar", "bg"]
_YEARS = range(1700, 2101)
_EXCEL_EPOCH = date(1899, 12, 30)
# 1954 to 2064. A smaller number is more likely a year or a count.
_EXCEL_SERIALS = range(20_000, 60_000)
_TIME_OF_DAY = re.compile(
    r"(?:(?<=\d)T|(?<!\d))\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]\.?m\b\.?)?(?: ?(?-i:[A-Z]{1,4})\b)?"
    r"(?: ?[+-]\d\d:?\d\d\b)?",
    re.IGNORECASE,
)
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/.] ?(\d\d?)(?:[-/.] ?(\d\d?)(?!\d).*)?)?")
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)(?:T?\d{6}Z?)?")
_YEAR_LAST = re.compile(r"(?<![\d./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")


def map_dates_to_periods(values: Collection[str], period: str) -> dict[str, str]:
    """Map each of `values` to its period, such as `2026-02`. One that is unreadable or ambiguous is omitted."""
    texts = {value: " ".join(_TIME_OF_DAY.sub(" ", value).split()) for value in values}
    distinct_texts = set(texts.values())
    day_first_options = _infer_day_first_options(distinct_texts)
    length = PERIOD_LENGTHS[period]
    periods = {}
    for text in distinct_texts:
        candidates = {iso_date[:length] for iso_date in _parse_candidates(text, day_first_options)}
        if len(candidates) == 1 and len(candidate := candidates.pop()) == length and int(candidate[:4]) in _YEARS:
            periods[text] = candidate
    return {value: periods[text] for value, text in texts.items() if text in periods}


def _infer_day_first_options(texts: Collection[str]) -> set[bool]:
    """Whether the day precedes the month in the unambiguous `texts`; both values if they disagree or there are none."""
    matches = [match for text in texts if (match := _YEAR_LAST.search(text)) and match[2] != "."]
    options = {True for match in matches if int(match[1]) > 12} | {False for match in matches if int(match[3]) > 12}
    return options or {True, False}


def _parse_candidates(text: str, day_first_options: set[bool]) -> list[str]:
    """Return every interpretation of `text` as an ISO date, cut to the components that `text` states."""
    if match := _YEAR_FIRST.fullmatch(text) or _COMPACT.fullmatch(text):
        return _format_date(*(int(number) for number in match.groups() if number))
    if match := re.fullmatch(r"(\d{5}|\d{9,10}|\d{12,13})(?:\.\d+)?", text):
        if (number := int(match[1])) < 10**5:
            return [(_EXCEL_EPOCH + timedelta(number)).isoformat()] if number in _EXCEL_SERIALS else []
        if len(match[1]) == 12:  # Both a Unix time in milliseconds and YYYYMMDDhhmm.
            return []
        return [datetime.fromtimestamp(number / 1000 if number > 10**11 else number, UTC).date().isoformat()]
    if match := _YEAR_LAST.search(text):
        first, second = int(match[1]), int(match[3])
        year = int(match[4]) if len(match[4]) == 4 else datetime.strptime(match[4], "%y").year
        options = {first > 12} if max(first, second) > 12 else {True} if match[2] == "." else day_first_options
        orders = [(second, first) if is_day_first else (first, second) for is_day_first in options]
        return [iso_date for month, day in orders for iso_date in _format_date(year, month, day)]
    return _parse_written_date(text)


def _format_date(*components: int) -> list[str]:
    with suppress(ValueError):
        return [date(*(*components, 1, 1)[:3]).isoformat()[: 1 + 3 * len(components)]]
    return []


@lru_cache(maxsize=2**14)
def _parse_written_date(text: str) -> list[str]:
    numbers = re.findall(r"\d+", text)
    # dateparser would take the day of "March 26" for a year, and guess the order of numbers without a month's name.
    has_year = any(len(number) == 4 for number in numbers) or re.fullmatch(r"\d\d?[- ]\w+\.?[- ]\d\d", text)
    if not has_year or len(numbers) > 2 or len(text) > 80:
        return []
    from dateparser import DateDataParser

    has_day = len(numbers) == 2 and any(character.isalpha() for character in text)
    settings = {
        "PARSERS": ["absolute-time"],
        "REQUIRE_PARTS": ["year", "month", *(["day"] if has_day else [])],
        "DATE_ORDER": "DMY",
    }
    parsed = DateDataParser(languages=_LANGUAGES, settings=settings).get_date_data(text).date_obj
    return [parsed.date().isoformat()[: 10 if has_day else 7]] if parsed else []
