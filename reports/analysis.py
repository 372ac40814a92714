"""Everything that a report states, computed from the records and the options."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from swaylens.findings import list_findings
from swaylens.remote.errors import SwaylensError
from swaylens.techniques import LABELS

from .corpus import Corpus, Filters, Run
from .correction import ValidationSample
from .grouping import MISSING_GROUP_NAME, Grouping
from .labelled_rows import LabelledRow, read_labelled_rows, resolve_label
from .models import ModelInfo
from .rates import Comparison, GroupRates, RateCalculator, SampleWeighting, compute_sample_weights
from .sources import Source

ALL = "all"
_MIN_PERIOD_ARTICLE_COUNT = 5
_MAX_PERIOD_COUNT = 48


@dataclass(frozen=True, kw_only=True)
class ReportOptions:
    """The flags of `swaylens report`, as docs/reports.md describes them."""

    by: str | Sequence[str] = ()
    where: Filters = ()
    techniques: str | Sequence[str] = ()
    standardize: str | None = None
    reference: str | None = None
    cluster: str | None = None
    validation: Source | None = None
    reviews: Source | None = None
    #: "strongest" or "random".
    examples: str = "strongest"
    seed: int = 0

    def __post_init__(self) -> None:
        if self.examples not in ("strongest", "random") or self.seed < 0:
            raise SwaylensError("examples must be strongest or random, and seed at least 0")


class Analysis:
    def __init__(self, findings: Source, options: ReportOptions) -> None:
        self.options = options
        grouping_names = _list_names(options.by)
        reviews = [] if options.reviews is None else read_labelled_rows(options.reviews, "reviews")
        validation = [] if options.validation is None else read_labelled_rows(options.validation, "validation")
        column_names = [*grouping_names, "date", *filter(None, (options.standardize, options.cluster))]
        self.corpus = corpus = Corpus(findings, column_names, options.where, reviews)
        self.articles = corpus.select_articles()
        self.groupings = [corpus.build_grouping(name, "--by") for name in grouping_names]
        #: The rows of `reviews` and `validation` that were not used, by reason.
        self.unused_row_counts: Counter[str] = Counter()
        self._match_rows(reviews, "reviews")
        #: The label counts and the word count of each validated article.
        self._validated = self._count_validation_labels(validation)

        runs = list(corpus.runs)
        run_counts = Counter(corpus.run_codes[self.articles].tolist())
        run_counts.update(dict.fromkeys(corpus.run_codes[corpus.is_selected].tolist(), 0))
        self.run_counts: dict[Run, int] = {runs[code]: count for code, count in run_counts.most_common()}
        self.models = {run: ModelInfo.from_run(run) for run in self.run_counts}
        self._validate_row_labels([*reviews, *validation])
        #: The table's techniques: `all`, and then the others in descending order of frequency.
        self.labels = [ALL, *self._select_labels()]
        self.matrices = corpus.build_matrices(self.labels[1:])

        self.weighting = SampleWeighting(np.ones(len(corpus.ids)))
        self.calculator = self._build_calculator()
        self.overall = self._compute_group(ALL, np.arange(len(corpus.ids)), None)
        self.comparisons = list(map(self._compare_groups, self.groupings))
        if options.reference is not None and not any(comparison.reference for comparison in self.comparisons):
            names = [group.name for comparison in self.comparisons for group in comparison.groups[:20]]
            hint = f"set --reference to one of {'; '.join(names)}" if names else "--reference needs --by"
            raise SwaylensError(f"no group is named {options.reference!r}; {hint}")

    def build_default_timeline(self) -> Comparison | None:
        """Group by the column `date`, if there is one, in the shortest period that gives groups of a useful size."""
        max_group_count = np.clip(len(self.articles) // _MIN_PERIOD_ARTICLE_COUNT, 4, _MAX_PERIOD_COUNT)
        for period in ("day", "month", "year"):
            with suppress(SwaylensError):
                grouping = self.corpus.build_grouping(f"date:{period}", "--by", max_group_count=max_group_count)
                return self._compare_groups(grouping) if len(grouping.group_names) > 1 else None
        return None

    def list_reviewed_articles(self, group: GroupRates) -> set[int]:
        return self.corpus.review_decisions.keys() & group.article_indices.tolist()

    def count_review_decisions(self, group: GroupRates) -> Counter[tuple[str, str]]:
        """The count of each label, or `all`, with each of "accepted", "rejected" and "added"."""
        totals: Counter[tuple[str, str]] = Counter()
        for index in self.list_reviewed_articles(group):
            for (label, decision), count in self.corpus.review_decisions[index].items():
                if label in self.labels:
                    totals.update({(label, decision): count, (ALL, decision): count})
        return totals

    def list_runs(self, group: GroupRates) -> list[Run]:
        runs = list(self.corpus.runs)
        return [runs[code] for code in np.unique(self.corpus.run_codes[group.article_indices])]

    def _match_rows(self, rows: list[LabelledRow], name: str) -> list[tuple[bytes, LabelledRow]]:
        matches = self.corpus.match_rows(rows)
        if rows and not matches:
            raise SwaylensError(f"no row of --{name} has the id and text of a scored article")
        self.unused_row_counts[f"of the {name} matched no scored article"] = len(rows) - len(matches)
        return matches

    def _count_validation_labels(self, rows: list[LabelledRow]) -> dict[int, tuple[LabelledRow, Counter[str], int]]:
        labelled_rows = [row for row in rows if row.is_fully_labelled]
        if self.options.validation is not None and not labelled_rows:
            raise SwaylensError("--validation has no fully labelled row; give reviews of single findings as --reviews")
        self.unused_row_counts["of the validation were not fully labelled"] = len(rows) - len(labelled_rows)
        rows_by_text: dict[bytes, LabelledRow] = {}
        for text_key, row in self._match_rows(labelled_rows, "validation"):
            if set((other := rows_by_text.setdefault(text_key, row)).annotations) != set(row.annotations):
                raise SwaylensError(f"{row.location} and {other.location} label the same text differently; keep one")
        text_keys = self.corpus.text_keys
        indices = [
            index for index, key in enumerate(text_keys) if key in rows_by_text and self.corpus.is_selected[index]
        ]
        return {
            index: (rows_by_text[text_keys[index]], *rows_by_text[text_keys[index]].count_labels(record))
            for index, record in self.corpus.iterate_records(indices)
        }

    def _validate_row_labels(self, rows: list[LabelledRow]) -> None:
        """A misspelled label would otherwise lower the corrected rate of the technique that was meant."""
        labels = {*LABELS, *(label for model in self.models.values() for label in model.labels)}
        labels.update(self.corpus.predicted_labels)
        for row in rows:
            if unknown_labels := {annotation.label for annotation in row.annotations} - labels - row.known_labels:
                raise SwaylensError(
                    f'{row.location}: unknown label {min(unknown_labels)!r}; correct it, or list it in "known_labels"'
                )

    def _select_labels(self) -> list[str]:
        found_labels = self.corpus.found_labels
        labels = {*found_labels, *(label for model in self.models.values() for label in model.labels)}
        if not any(model.labels for model in self.models.values()) and labels <= set(LABELS):
            labels = set(LABELS)
        labels.update(label for _, counts, _ in self._validated.values() for label in counts)
        if requested_labels := set(map(resolve_label, _list_names(self.options.techniques))):
            if unknown_labels := requested_labels - labels:
                listing = ", ".join(sorted(labels))
                raise SwaylensError(f"unknown technique {min(unknown_labels)!r}; set --technique to one of {listing}")
            labels = requested_labels
        totals = self.corpus.build_matrices(found_labels).total[self.articles, 1:].sum(0)
        frequencies = dict(zip(found_labels, totals, strict=True))
        return sorted(labels, key=lambda label: (-frequencies.get(label, 0), label))

    def _build_calculator(self) -> RateCalculator:
        corpus, options, counts = self.corpus, self.options, self.matrices.total
        calculator = RateCalculator(
            counts, corpus.word_counts, self.matrices.unquoted, corpus.unquoted_word_counts, model_counts=counts
        )
        if options.cluster:
            clusters = corpus.build_grouping(options.cluster, "--cluster", max_group_count=np.inf)
            # An article without a value is a cluster of its own.
            is_missing = clusters.codes == clusters.find_group_index(MISSING_GROUP_NAME)
            calculator.clusters = np.where(is_missing, -1 - np.arange(len(is_missing)), clusters.codes)
        if options.standardize:
            strata = corpus.build_grouping(options.standardize, "--standardize")
            word_counts = corpus.word_counts[self.articles]
            stratum_word_counts = np.bincount(strata.codes[self.articles], word_counts, len(strata.group_names))
            calculator.strata, calculator.stratum_weights = strata.codes, stratum_word_counts / word_counts.sum()
        if self._validated:
            self._add_validation(calculator)
        return calculator

    def _add_validation(self, calculator: RateCalculator) -> None:
        corpus, indices = self.corpus, list(self._validated)
        calculator.model_counts = model_counts = calculator.counts.copy()
        for index, record in corpus.iterate_records(corpus.review_decisions):
            found_counts = Counter(finding.label for finding in list_findings(record))
            model_counts[index, 1:] = [found_counts[label] for label in self.labels[1:]]
            model_counts[index, 0] = model_counts[index, 1:].sum()
        label_counts = np.array(
            [
                [counts[label] if row.is_known(label) and word_count else np.nan for label in self.labels]
                for row, counts, word_count in self._validated.values()
            ]
        )
        # An article counts toward `all` only if it was labelled for each technique that was found or labelled.
        is_relevant = model_counts[self.articles, 1:].any(0) | (label_counts[:, 1:] > 0).any(0)
        label_counts[:, 0] = label_counts[:, 1:][:, is_relevant].sum(1)
        # The copies of a text share a row, so that each counts once when lambda is fitted.
        _, first_rows, rows = np.unique(corpus.duplicate_codes[indices], return_index=True, return_inverse=True)
        calculator.validation_rows = np.full(len(corpus.ids), -1)
        calculator.validation_rows[indices] = rows
        groupings = [part for grouping in self.groupings for part in (*grouping.factors, grouping)]
        self.weighting = compute_sample_weights(groupings, self.articles, calculator.validation_rows >= 0)
        first_indices = np.array(indices)[first_rows]
        calculator.validation = ValidationSample(
            label_counts[first_rows],
            np.array([word_count for _, _, word_count in self._validated.values()])[first_rows],
            model_counts[first_indices],
            corpus.word_counts[first_indices],
            self.weighting.weights[first_indices],
        )

    def _compute_group(self, name: str, indices: np.ndarray, grouping: Grouping | None) -> GroupRates:
        articles = self.corpus.select_articles(indices)
        subgroupings = (grouping, *grouping.factors) if grouping else ()
        return self.calculator.compute_group_rates(
            name,
            articles,
            duplicate_count=int(self.corpus.is_selected[indices].sum()) - len(articles),
            is_correctable=self.weighting.is_representative
            or any(self.weighting.grouping and part.name == self.weighting.grouping.name for part in subgroupings),
        )

    def _compare_groups(self, grouping: Grouping) -> Comparison:
        groups = {
            code: self._compute_group(grouping.group_names[code], indices, grouping)
            for code, indices in enumerate(grouping.article_indices)
            if self.corpus.is_selected[indices].any()
        }
        name = self.options.reference
        code = None if name is None else grouping.find_group_index(str(name))
        if reference := None if code is None else groups.get(code):
            for group in groups.values():
                group.add_ratios(reference)
        return Comparison(grouping, list(groups.values()), reference)


def _list_names(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))
