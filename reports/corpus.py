"""One pass over the records, which keeps each article's counts and column values and none of its text."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from swaylens.findings import count_words, get_sole_genre, list_findings
from swaylens.remote.errors import SwaylensError
from swaylens.remote.records import Record

from .grouping import MAX_GROUP_COUNT, Grouping, format_value, get_fields, list_candidate_columns
from .labelled_rows import LabelledRow, compute_text_key
from .sources import RecordSource, Source, parse_record

#: `COLUMN=VALUE` strings, or a mapping from a column to one value or several.
type Filters = str | Iterable[str] | Mapping[str, object]

# A shorter text can recur by chance, so it is a duplicate only if its columns are equal too.
_MIN_DISTINCTIVE_WORD_COUNT = 5


class Run(NamedTuple):
    """What produced a record."""

    model: str | None
    revision: str | None
    version: str | None
    language: str | None
    threshold: float
    thresholds: tuple[tuple[str, float], ...]
    precision: float | None
    has_sentences: bool


class CountMatrices(NamedTuple):
    """Each is (articles, 1 + labels). Column 0 is for all the labels together."""

    total: np.ndarray
    unquoted: np.ndarray
    max_scores: np.ndarray


class Corpus:
    """The scored articles of `findings`. An article index counts those alone; a position counts every record."""

    def __init__(
        self,
        findings: Source,
        grouping_names: Iterable[str] = (),
        where: Filters = (),
        reviews: Sequence[LabelledRow] = (),
    ) -> None:
        self.source = RecordSource(findings)
        self.filters = _parse_filters(where)
        self.field_names: set[str] = set()
        self.excluded_counts: Counter[str] = Counter()
        self.positions: list[int] = []
        self.ids: list[str] = []
        self.text_keys: list[bytes] = []
        self.warnings: dict[int, str] = {}
        self.runs: dict[Run, int] = {}
        self.reviews = {compute_text_key([row.text]): row for row in reviews}
        #: For each reviewed article, the count of each label and decision.
        self.review_decisions: dict[int, Counter[tuple[str, str]]] = {}
        self._label_codes: dict[str, int] = {}
        self._duplicate_codes: dict[object, int] = {}
        self._columns: dict[str, list[str]] = {
            column: [] for name in (*grouping_names, *self.filters) for column in list_candidate_columns(name)
        }
        self._article_values, self._finding_values, self._scores = array("q"), array("i"), array("f")
        for position, (location, entry) in enumerate(self.source.iterate_entries()):
            try:
                self._add_record(parse_record(entry), position)
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError):
                message = f"{location}: not a prediction record; expected the output of `predict -o OUT.jsonl`"
                raise SwaylensError(message) from None
        if not self.positions:
            reasons = "".join(f"; {count:,} {reason}" for reason, count in self.excluded_counts.items())
            raise SwaylensError(f"the findings contain no scored article{reasons}")
        self.word_counts, self.unquoted_word_counts, self.run_codes, self.duplicate_codes = (
            np.array(self._article_values).reshape(-1, 4).T
        )

    def _add_record(self, record: Record, position: int) -> None:
        if "error" in record:
            self.excluded_counts["could not be scored"] += 1
            return
        word_count, unquoted_word_count = count_words(record)
        if not word_count or get_sole_genre(record):
            self.excluded_counts["had a genre only" if word_count else "had no words"] += 1
            return
        article_index = len(self.positions)
        text_key = compute_text_key(paragraph["text"] for paragraph in record["paragraphs"])
        if review := self.reviews.get(text_key):
            record, self.review_decisions[article_index] = review.apply_review(record)
        for finding in list_findings(record):
            label_code = self._label_codes.setdefault(finding.label, len(self._label_codes))
            self._finding_values.extend((article_index, label_code, finding.is_quoted))
            self._scores.append(finding.score)
        fields = get_fields(record)
        self.field_names.update(fields)
        for column, values in self._columns.items():
            values.append(format_value(fields.get(column)))
        duplicate_key: object = text_key
        if word_count < _MIN_DISTINCTIVE_WORD_COUNT or not record["paragraphs"]:
            duplicate_key = text_key, record.get("title"), str(record.get("columns"))
        run = Run(
            record["model"],
            record.get("revision"),
            record.get("swaylens_version"),
            record.get("language"),
            float(record["threshold"]),
            tuple(record.get("thresholds", {}).items()),
            record.get("precision"),
            "sentences" in record,
        )
        run_code = self.runs.setdefault(run, len(self.runs))
        duplicate_code = self._duplicate_codes.setdefault(duplicate_key, len(self._duplicate_codes))
        self._article_values.extend((word_count, unquoted_word_count, run_code, duplicate_code))
        if warning := record.get("warning"):
            self.warnings[article_index] = str(warning)
        self.positions.append(position)
        self.ids.append(str(record["id"]))
        self.text_keys.append(text_key)

    @property
    def found_labels(self) -> list[str]:
        return list(self._label_codes)

    @property
    def predicted_labels(self) -> set[str]:
        """Those of `found_labels` that the model found. A finding that a review added has the score 0."""
        codes = np.array(self._finding_values)[1::3][np.array(self._scores) > 0]
        return {self.found_labels[code] for code in np.unique(codes)}

    def build_matrices(self, labels: Sequence[str]) -> CountMatrices:
        articles, label_codes, is_quoted = np.array(self._finding_values).reshape(-1, 3).T
        columns = np.array([1 + labels.index(label) if label in labels else 0 for label in self._label_codes], int)
        shape = len(self.positions), 1 + len(labels)
        matrices = CountMatrices(np.zeros(shape, np.int32), np.zeros(shape, np.int32), np.zeros(shape, np.float32))
        cells = articles, columns[label_codes]
        np.add.at(matrices.total, cells, 1)
        np.add.at(matrices.unquoted, cells, 1 - is_quoted)
        np.maximum.at(matrices.max_scores, cells, np.array(self._scores))
        for counts in (matrices.total, matrices.unquoted):
            counts[:, 0] = counts[:, 1:].sum(1)
        return matrices

    def build_grouping(self, name: str, flag: str, *, max_group_count: float = MAX_GROUP_COUNT) -> Grouping:
        """`flag` is the option that error messages name."""
        grouping = Grouping.from_columns(name, self._columns, self.field_names, flag)
        if (group_count := len(np.unique(grouping.codes[self.is_selected]))) > max_group_count:
            raise SwaylensError(
                f"{name!r} has {group_count:,} values, and the limit is {max_group_count:,}; "
                "if they are dates, use COLUMN:month"
            )
        return grouping

    @cached_property
    def filter_groupings(self) -> dict[str, Grouping]:
        return {name: Grouping.from_columns(name, self._columns, self.field_names, "--where") for name in self.filters}

    @cached_property
    def is_selected(self) -> np.ndarray:
        """Whether each article has, in every column of the filters, one of that column's values."""
        is_selected = np.ones(len(self.positions), bool)
        for name, values in self.filters.items():
            grouping = self.filter_groupings[name]
            codes = list(map(grouping.find_group_index, values))
            if None in codes:
                listing = ", ".join(grouping.group_names[:20])
                raise SwaylensError(f"no article has {name}={values[codes.index(None)]}; its values include {listing}")
            is_selected &= np.isin(grouping.codes, np.array(codes))
        if not is_selected.any():
            raise SwaylensError("no article matches every --where")
        return is_selected

    def select_articles(self, indices: np.ndarray | None = None) -> np.ndarray:
        """Return those of `indices`, or of all articles, that pass the filters, with the first of each duplicate."""
        selected = np.flatnonzero(self.is_selected) if indices is None else indices[self.is_selected[indices]]
        return selected[np.sort(np.unique(self.duplicate_codes[selected], return_index=True)[1])]

    def match_rows(self, rows: Iterable[LabelledRow]) -> list[tuple[bytes, LabelledRow]]:
        """Pair each row with its article's text key. Matching by text also finds ids that are hashes or paths."""
        text_keys, ids = set(self.text_keys), set(self.ids)
        matches = []
        for row in rows:
            if (text_key := compute_text_key([row.text])) in text_keys:
                matches.append((text_key, row))
            elif row.id in ids:
                raise SwaylensError(f"{row.location}: the text of {row.id!r} differs from the text that was scored")
        return matches

    def iterate_records(self, indices: Iterable[int], *, apply_reviews: bool = False) -> Iterator[tuple[int, Record]]:
        """Read the records of the articles at `indices` again, in the order of the input."""
        indices_by_position = {self.positions[index]: int(index) for index in indices}
        for position, record in self.source.fetch_records(indices_by_position):
            index = indices_by_position[position]
            review = self.reviews.get(self.text_keys[index]) if apply_reviews else None
            yield index, review.apply_review(record)[0] if review else record


def _parse_filters(where: Filters) -> dict[str, list[str]]:
    if isinstance(where, Mapping):
        return {
            name: list(map(format_value, value if isinstance(value, list | tuple | set) else [value]))
            for name, value in where.items()
        }
    filters = defaultdict(list)
    for condition in [where] if isinstance(where, str) else where:
        name, separator, value = condition.partition("=")
        if not separator:
            raise SwaylensError(f"--where takes COLUMN=VALUE, not {condition!r}")
        filters[name.strip().lower()].append(value)
    return dict(filters)
