"""Group articles by columns of the input, or by the month, day or year of a date in one."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from swaylens.remote.errors import SwaylensError
from swaylens.remote.records import Record

from .dates import PERIOD_LENGTHS, map_dates_to_periods

MAX_GROUP_COUNT = 1000
MISSING_GROUP_NAME = "(none)"
_PUBLICATION_COLUMNS = {
    "outlet": ("outlet", "source.name", "source", "publisher", "site"),
    "date": ("date", "published", "publishedat", "published_at", "publish_date", "pubdate"),
    "url": ("url", "link", "address"),
}
_RECORD_FIELDS = ("id", "title", "language", "model")


def get_fields(record: Record) -> dict[str, Any]:
    """The values that a record can be grouped by, under lower-case names. Nested ones have dotted names."""
    fields = {name: value for name in _RECORD_FIELDS if (value := record.get(name))}
    if genre := record.get("genre"):
        fields["genre"] = genre["label"]
    _add_columns(fields, record.get("columns", {}), "")
    return fields


class Publication(NamedTuple):
    """Each field is empty if no column has it."""

    outlet: str
    date: str
    url: str


def get_publication(record: Record) -> Publication:
    """Read each field from the first of its usual columns that has a value."""
    texts = {name: format_value(value) for name, value in get_fields(record).items() if not isinstance(value, dict)}
    return Publication(
        **{name: next(filter(None, map(texts.get, columns)), "") for name, columns in _PUBLICATION_COLUMNS.items()}
    )


def _add_columns(fields: dict[str, Any], columns: Mapping[str, Any], prefix: str) -> None:
    for name, value in columns.items():
        fields[dotted_name := prefix + name.strip().lower()] = value
        if isinstance(value, dict):
            _add_columns(fields, value, f"{dotted_name}.")


def format_value(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():  # pandas stores integers with gaps as floats.
        value = int(value)
    text = ", ".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)
    return " ".join(text.split())


def normalize_group_name(name: str) -> str:
    """The key under which names that differ only in case, spaces or Unicode form are equal."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def list_candidate_columns(name: str) -> set[str]:
    """The fields that `Grouping.from_columns` may read for `name`."""
    parts = [name, *name.split(",")]
    return {column.strip().lower() for part in parts for column in (part, part.rpartition(":")[0] or "date")}


@dataclass(frozen=True)
class Grouping:
    #: As the user gave it, such as `outlet,date:month`.
    name: str
    #: In natural sort order (2 before 10), with `(none)` last.
    group_names: list[str]
    #: Each article's index into `group_names`.
    codes: np.ndarray
    #: "year", "month" or "day", if the groups are dates.
    period: str | None = None
    #: The values that are no readable date, with their article counts.
    unreadable_dates: Counter[str] | None = None
    #: The groupings that this one crosses.
    factors: tuple["Grouping", ...] = ()

    @classmethod
    def from_columns(cls, name: str, columns: Mapping[str, list[str]], available: Collection[str], flag: str) -> Self:
        """`name` is a column, `column:month`, or several of those between commas. `month` alone is `date:month`."""
        column = name.strip().lower()
        if column not in available and "," in column:
            factors = tuple(cls.from_columns(part.strip(), columns, available, flag) for part in name.split(","))
            combinations, codes = np.unique([factor.codes for factor in factors], axis=1, return_inverse=True)
            names = [
                ", ".join(factor.group_names[code] for factor, code in zip(factors, combination, strict=True))
                for combination in combinations.T
            ]
            return cls(name, names, codes.ravel(), factors=factors)
        date_column, _, suffix = column.rpartition(":")
        period = suffix if column not in available and suffix in PERIOD_LENGTHS else None
        values = columns.get((date_column or "date") if period else column, [])
        if not any(values):
            listing = ", ".join(sorted(available))
            raise SwaylensError(f"no article has a value for {name!r}; set {flag} to one of {listing}")
        if not period:
            return cls(name, *_encode_values(values))
        periods = map_dates_to_periods(set(values) - {""}, period)
        unreadable_dates = Counter(value for value in values if value and value not in periods)
        return cls(name, *_encode_values([periods.get(value, "") for value in values]), period, unreadable_dates)

    @cached_property
    def article_indices(self) -> list[np.ndarray]:
        """For each of `group_names`."""
        order = np.argsort(self.codes, kind="stable")
        return np.split(order, np.searchsorted(self.codes[order], range(1, len(self.group_names))))

    def find_group_index(self, group_name: str) -> int | None:
        keys = list(map(normalize_group_name, self.group_names))
        key = normalize_group_name(group_name) or MISSING_GROUP_NAME
        return keys.index(key) if key in keys else None


def _encode_values(values: Sequence[str]) -> tuple[list[str], np.ndarray]:
    """Return the group names, each in its most frequent spelling, and each value's index into them."""
    keys = {value: normalize_group_name(value) or MISSING_GROUP_NAME for value in set(values)}
    names: dict[str, str] = {}
    for value, _ in Counter(values).most_common():
        names.setdefault(keys[value], value or MISSING_GROUP_NAME)

    def get_sort_key(key: str) -> tuple[bool, str]:
        return key == MISSING_GROUP_NAME, re.sub(r"\d+", lambda digits: digits[0].zfill(20), key)

    codes = {key: code for code, key in enumerate(sorted(names, key=get_sort_key))}
    return [names[key] for key in codes], np.array([codes[keys[value]] for value in values])
