"""The method paragraph, its citations, and the notices about what was left out."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from swaylens.formats.highlighting import get_display_name
from swaylens.languages import LANGUAGE_NAMES
from swaylens.remote.records import VERSION
from swaylens.techniques import TECHNIQUES

from ..analysis import ALL, Analysis
from ..corpus import Run
from ..correction import MIN_VALIDATION_COUNT
from ..rates import MIN_STRATUM_COVERAGE

_MAX_LISTED_COUNT = 8
_MIN_RELIABLE_CLUSTER_COUNT = 10
_CITATIONS = {
    "swaylens": f"The swaylens contributors. swaylens: find persuasion techniques in news. Version {VERSION}.",
    "Piskorski et al., 2023": "Piskorski, J., Stefanovitch, N., Da San Martino, G., and Nakov, P. (2023). SemEval-2023 "
    "Task 3: Detecting the category, the framing, and the persuasion techniques in online news in a multi-lingual "
    "setup. Proceedings of SemEval-2023, 2343–2361.",
    "Fay and Feuer, 1997": "Fay, M. P., and Feuer, E. J. (1997). Confidence intervals for directly standardized rates: "
    "a method based on the gamma distribution. Statistics in Medicine, 16(7), 791–801.",
    "Donner and Zou, 2012": "Donner, A., and Zou, G. Y. (2012). Closed-form confidence intervals for functions of the "
    "normal mean and standard deviation. Statistical Methods in Medical Research, 21(4), 347–359.",
    "Angelopoulos et al., 2023a": "Angelopoulos, A. N., Bates, S., Fannjiang, C., Jordan, M. I., and Zrnic, T. "
    "(2023a). Prediction-powered inference. Science, 382(6671), 669–674.",
    "Angelopoulos et al., 2023b": "Angelopoulos, A. N., Duchi, J. C., and Zrnic, T. (2023b). PPI++: Efficient "
    "prediction-powered inference. arXiv:2311.01453.",
}


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def describe_run(run: Run) -> str:
    return f"{run.model}, {LANGUAGE_NAMES.get(run.language, run.language) if run.language else 'language unknown'}"


def list_citations(method: str) -> list[str]:
    return [citation for key, citation in _CITATIONS.items() if key in method]


def build_method(analysis: Analysis) -> str:
    return " ".join([*_describe_data(analysis), *_describe_inference(analysis)])


def _describe_data(analysis: Analysis) -> Iterator[str]:
    corpus, overall, runs = analysis.corpus, analysis.overall, analysis.run_counts
    versions = " and ".join(sorted({str(run.version or "0.2.0 or earlier") for run in runs}))
    is_standard = TECHNIQUES.keys() >= set(analysis.labels[1:])
    taxonomy = " of the SemEval-2023 taxonomy (Piskorski et al., 2023)" if is_standard else ""
    yield (
        f"We used swaylens {versions} to detect {format_count(len(analysis.labels) - 1, 'persuasion technique')}"
        f"{taxonomy} in {format_count(len(overall.article_indices), 'article')} ({overall.word_count:,} words), "
        f"and swaylens {VERSION} to compute rates."
    )
    if analysis.options.techniques:
        yield f"The techniques were {', '.join(get_display_name(label).lower() for label in analysis.labels[1:])}."
    if corpus.filters:
        conditions = " and ".join(f"{name} {' or '.join(values)}" for name, values in corpus.filters.items())
        yield f"Only articles with {conditions} were included."
    for run, count in runs.items():
        encoder = f", based on {encoder}" if (encoder := analysis.models[run].encoder) else ""
        language = f" in {LANGUAGE_NAMES.get(run.language, run.language)}" if run.language else ""
        yield (
            f"The model “{run.model}” (revision {run.revision}{encoder}) scored {format_count(count, 'article')}"
            f"{language} {_describe_thresholds(run)}."
        )
    unit = " or ".join(sorted({"sentence" if run.has_sentences else "line" for run in runs}, reverse=True))
    yield (
        f"A finding is one technique in one {unit}, titles included where they were scored. A rate is the total of "
        "findings per 1,000 words of prose, counted by Unicode word boundaries."
    )
    yield f"A text repeated within a group counted once ({format_count(overall.duplicate_count, 'duplicate')} in all)."
    if corpus.excluded_counts:
        yield f"We excluded {_describe_exclusions(analysis)}."
    for grouping, groups, _ in analysis.comparisons:
        sizes = [len(group.article_indices) for group in groups]
        listing = "; ".join(f"{group.name}: {size:,}" for group, size in zip(groups, sizes, strict=True))
        if len(groups) > _MAX_LISTED_COUNT:
            listing = f"{len(groups):,} groups of {min(sizes):,} to {max(sizes):,}"
        yield f"Articles were grouped by {grouping.name} ({listing})."


def _describe_inference(analysis: Analysis) -> Iterator[str]:
    options, overall = analysis.options, analysis.overall
    if options.reviews is not None:
        decisions = analysis.count_review_decisions(overall)
        yield (
            f"In {format_count(len(analysis.list_reviewed_articles(overall)), 'reviewed article')}, "
            f"{decisions[ALL, 'accepted']:,} findings were accepted, {decisions[ALL, 'rejected']:,} rejected and "
            f"removed, and {decisions[ALL, 'added']:,} added; these reviews were not treated as a random sample."
        )
    unit = f"the {_count_clusters(analysis):,} clusters of {options.cluster}" if options.cluster else "articles"
    yield (
        f"Intervals are 95% gamma intervals (Fay and Feuer, 1997) with a jackknife variance over {unit}, and are not "
        f"adjusted for multiple comparisons. {'For uncorrected rates they' if overall.validation_count else 'They'} "
        "cover the sampling of articles, and not the model's errors."
    )
    if options.standardize:
        yield f"Standardized rates weight each value of {options.standardize} by its share of the corpus's words."
    if options.reference is not None:
        yield (
            f"Ratios compare each group with {options.reference}; their intervals combine those of the two rates "
            "(Donner and Zou, 2012)."
        )
    if overall.validation_count:
        weighting = f", weighted by {grouping.name}," if (grouping := analysis.weighting.grouping) else ""
        yield (
            f"Corrected rates use {format_count(overall.validation_count, 'fully labelled article')}{weighting} as a "
            "random validation sample for prediction-powered inference (Angelopoulos et al., 2023a) with power tuning "
            "(Angelopoulos et al., 2023b). They estimate the rate that the same annotators would find in the text of "
            "all articles, without titles. Their intervals cover both sampling and the model's errors, and not the "
            "annotators' errors."
        )


def _describe_thresholds(run: Run) -> str:
    maximum = max(dict(run.thresholds).values(), default=run.threshold)
    thresholds = f"a threshold of {run.threshold:g}"
    if maximum != run.threshold:
        thresholds = f"thresholds of {run.threshold:g} to {maximum:g}, by technique"
    return f"at {thresholds}" + (f", chosen for a precision of {run.precision} on dev data" if run.precision else "")


def _describe_exclusions(analysis: Analysis) -> str:
    counts = analysis.corpus.excluded_counts
    return ", ".join(f"{format_count(count, 'document')} that {reason}" for reason, count in counts.items())


def _count_clusters(analysis: Analysis) -> int:
    return len(np.asarray(analysis.overall.rates["rate"].cluster_ids))


def _list_first(names: Iterable[str], count: int = 4) -> str:
    names = [name if len(name) < 60 else f"{name[:60]}…" for name in names]
    remainder = f" and {len(names) - count:,} more" if len(names) > count else ""
    return "; ".join(names[:count]) + remainder


def iterate_notices(analysis: Analysis) -> Iterator[str]:
    """What was left out, and what limits the comparisons."""
    corpus, options = analysis.corpus, analysis.options
    if len({run._replace(version=None, language=None) for run in analysis.run_counts}) > 1:
        yield "The articles were scored by different models or thresholds, whose rates cannot be compared directly."
    elif len({run.language for run in analysis.run_counts} - {None}) > 1:
        yield "The articles are in several languages, whose rates cannot be compared directly."
    if corpus.excluded_counts:
        yield f"Left out: {_describe_exclusions(analysis)}."
    if count := analysis.overall.duplicate_count:
        yield f"Dropped {format_count(count, 'duplicate')}: a text counts once in the total and once in a group."
    warnings = Counter(corpus.warnings[index] for index in corpus.warnings.keys() & analysis.articles.tolist())
    for warning, count in warnings.most_common(_MAX_LISTED_COUNT):
        yield f"{format_count(count, 'article')} with a warning: {warning}."
    parts = {part.name: part for grouping in analysis.groupings for part in grouping.factors or [grouping]}
    for name, grouping in (parts | corpus.filter_groupings).items():
        if dates := grouping.unreadable_dates:
            yield (
                f"{format_count(dates.total(), 'article')} with an unreadable or ambiguous date went to (none) in "
                f"{name}: {_list_first(dates)}."
            )
    if options.cluster and (count := _count_clusters(analysis)) < _MIN_RELIABLE_CLUSTER_COUNT:
        yield f"{options.cluster} has only {format_count(count, 'value')}, so intervals are wide or absent."
    groups = [group for comparison in analysis.comparisons for group in comparison.groups]
    if names := [group.name for group in groups if not group.rates["rate"].degrees_of_freedom]:
        unit = f"value of {options.cluster}" if options.cluster else "article"
        yield f"No intervals for {_list_first(names)}: a group needs more than one {unit}."
    if options.standardize and (names := [group.name for group in groups if "standardized_rate" not in group.rates]):
        yield (
            f"No standardized rate for {_list_first(names)}: the values of {options.standardize} that are missing "
            f"there make up over {1 - MIN_STRATUM_COVERAGE:.0%} of the corpus's words."
        )
    for reason, count in (+analysis.unused_row_counts).items():
        yield f"Not used: {format_count(count, 'row')} {reason}."
    if options.validation is not None:
        yield from _iterate_validation_notices(analysis)


def _iterate_validation_notices(analysis: Analysis) -> Iterator[str]:
    groups = [analysis.overall, *(group for comparison in analysis.comparisons for group in comparison.groups)]
    if names := [group.name for group in groups if group.validation_count < MIN_VALIDATION_COUNT]:
        yield f"No corrected rate for {_list_first(names)}: a group needs {MIN_VALIDATION_COUNT} validation articles."
    if grouping := analysis.weighting.grouping:
        consequence = "they were weighted to its proportions"
        if not analysis.weighting.is_representative:
            consequence = "some of its groups have none, so only its other groups have corrected rates"
        yield f"The validation articles are not in proportion to {grouping.name}; {consequence}."
    if sample := analysis.calculator.validation:
        is_unknown = np.isnan(sample.label_counts)
        if names := [label for label, column in zip(analysis.labels, is_unknown.T, strict=True) if column.any()]:
            yield (
                f"Some validation articles were not labelled for {_list_first(names)}. They do not count toward those "
                "corrected rates; --technique limits the report, and its total, to chosen techniques."
            )
