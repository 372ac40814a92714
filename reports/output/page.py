"""The report as one self-contained HTML page."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from markupsafe import Markup

from swaylens.formats.highlighting import get_display_name
from swaylens.formats.templates import get_environment

from ..analysis import ALL, Analysis
from ..grouping import MISSING_GROUP_NAME, Grouping
from ..models import ModelInfo
from ..rates import Comparison, GroupRates
from . import figures
from .examples import collect_passages
from .figures import SERIES_COLOURS, Point
from .method import describe_run, format_count
from .table import list_estimate_names

_ASSETS_DIRECTORY = Path(__file__).parent.parent / "assets"
# The table has every group; the page has the largest.
_MAX_PAGE_GROUP_COUNT = 48
# More would not fit a printed page. With more groups, the columns are the most frequent techniques instead.
_MAX_HEAT_MAP_COLUMN_COUNT = 6
_MAX_EXAMPLES_PER_GROUP = 5
_EXAMPLES_PER_TECHNIQUE = 10
_ESTIMATE_TITLES = {
    "rate": "Model's rate",
    "standardized_rate": "Standardized",
    "corrected_rate": "Corrected",
    "rate_ratio": "Ratio",
    "standardized_rate_ratio": "Standardized ratio",
    "corrected_rate_ratio": "Corrected ratio",
}


class HeatMap(NamedTuple):
    groups: list[GroupRates]
    #: Each row's name, its point for each group, and whether it is shaded.
    rows: list[tuple[str, list[Point], bool]]
    max_value: float

    @property
    def is_transposed(self) -> bool:
        return len(self.groups) > _MAX_HEAT_MAP_COLUMN_COUNT

    @property
    def leading_rows(self) -> list[tuple[str, list[Point], bool]]:
        return self.rows[:_MAX_HEAT_MAP_COLUMN_COUNT]


def render_page(analysis: Analysis, **context: Any) -> str:
    comparisons = list(analysis.comparisons)
    if not any(map(_find_period_factor, comparisons)) and (default_timeline := analysis.build_default_timeline()):
        comparisons.append(default_timeline)
    categorical = [comparison for comparison in analysis.comparisons if not _find_period_factor(comparison)]
    primary = next(iter(categorical or analysis.comparisons), None)
    groups = _list_shown_groups(primary) if primary else [analysis.overall]
    if primary and categorical and len(groups) > _MAX_HEAT_MAP_COLUMN_COUNT:
        groups.sort(key=lambda group: -len(group.article_indices))
    examples_per_group = min(max(_EXAMPLES_PER_TECHNIQUE // len(groups), 1), _MAX_EXAMPLES_PER_GROUP)
    estimate_titles = {name: _ESTIMATE_TITLES[name] for name in list_estimate_names(analysis)}
    rate_titles = {name: title for name, title in estimate_titles.items() if not name.endswith("ratio")}

    def draw_comparison(groups: list[GroupRates]) -> Markup:
        series = {title: [_get_point(group, name, 0) for group in groups] for name, title in rate_titles.items()}
        return figures.draw_interval_plot([group.name for group in groups], series)

    template = get_environment(_ASSETS_DIRECTORY).get_template("rates.html")
    return template.render(
        context,
        analysis=analysis,
        options=analysis.options,
        overall=analysis.overall,
        comparisons=comparisons,
        primary=primary,
        heat_map=_build_heat_map(analysis, groups, rate_titles),
        timelines=[(item.grouping.name, svg) for item in comparisons if (svg := _draw_timeline(item))],
        passages=collect_passages(analysis, groups, examples_per_group),
        models=_group_models(analysis),
        decisions=analysis.count_review_decisions(analysis.overall),
        estimate_titles=estimate_titles,
        rate_titles=rate_titles,
        figures=figures,
        draw_comparison=draw_comparison,
        format_count=format_count,
        find_period_factor=_find_period_factor,
        get_label_name=_get_label_name,
        get_point=_get_point,
        list_shown_groups=_list_shown_groups,
    )


def _get_label_name(label: str) -> str:
    return "All techniques" if label == ALL else get_display_name(label)


def _get_point(group: GroupRates, estimate_name: str, column: int) -> Point:
    return Point.from_estimate(group.estimates.get(estimate_name), column)


def _list_shown_groups(comparison: Comparison) -> list[GroupRates]:
    ranked = sorted(
        comparison.groups, key=lambda group: (group is not comparison.reference, -len(group.article_indices))
    )
    shown_ids = set(map(id, ranked[:_MAX_PAGE_GROUP_COUNT]))
    return [group for group in comparison.groups if id(group) in shown_ids]


def _group_models(analysis: Analysis) -> list[tuple[str, ModelInfo]]:
    """One entry for each distinct set of measurements, named after the runs that it applies to."""
    models: list[ModelInfo] = []
    names = defaultdict(list)
    for run, model in analysis.models.items():
        if model not in models:
            models.append(model)
        names[models.index(model)].append(describe_run(run))
    return [("; ".join(dict.fromkeys(names[index])), model) for index, model in enumerate(models)]


def _build_heat_map(analysis: Analysis, groups: list[GroupRates], rate_titles: dict[str, str]) -> HeatMap:
    totals = [
        ("All techniques" + f", {title.lower()}" * (name != "rate"), [_get_point(g, name, 0) for g in groups], False)
        for name, title in rate_titles.items()
    ]
    techniques = [
        (get_display_name(label), [_get_point(group, "rate", column) for group in groups], True)
        for column, label in enumerate(analysis.labels)
        if column and analysis.overall.finding_counts[column]
    ]
    max_value = max((point.value for _, points, _ in techniques for point in points), default=0)
    return HeatMap(groups, totals + techniques, max_value)


def _find_period_factor(comparison: Comparison) -> Grouping | None:
    return next((part for part in comparison.grouping.factors or [comparison.grouping] if part.period), None)


def _draw_timeline(comparison: Comparison) -> Markup | None:
    """A crossed grouping has a line for each of the largest groups of its other columns."""
    if not (period_factor := _find_period_factor(comparison)):
        return None
    other_factors = [factor for factor in comparison.grouping.factors if factor is not period_factor]
    series: defaultdict[str, dict[str, Point]] = defaultdict(dict)
    article_counts: Counter[str] = Counter()
    for group in comparison.groups:
        period, *names = (f.group_names[f.codes[group.article_indices[0]]] for f in (period_factor, *other_factors))
        if period != MISSING_GROUP_NAME:
            series[", ".join(names)][period] = _get_point(group, "rate", 0)
            article_counts[", ".join(names)] += len(group.article_indices)
    largest = dict(article_counts.most_common(len(SERIES_COLOURS)))
    return (
        figures.draw_timeline({name: points for name, points in series.items() if name in largest}) if series else None
    )
