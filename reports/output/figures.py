"""Figures as standalone SVG. Text is drawn in `currentColor`: the page's colour inline, and black in a download."""

from base64 import b64encode
from collections.abc import Collection, Iterable, Mapping, Sequence
from math import ceil, floor, isfinite, isinf, isnan, log10, sqrt
from textwrap import wrap
from typing import NamedTuple

import numpy as np
from markupsafe import Markup, escape

from swaylens.formats.highlighting import GROUP_COLOURS

from ..intervals import Estimate
from .examples import truncate_text

#: Blue first, which is the colour of the heat map.
SERIES_COLOURS = tuple(GROUP_COLOURS[index] for index in (1, 0, 2, 3, 5, 4))
_WIDTH = 440
_CHARACTER_WIDTH = 6.6
_MAX_HEAT_OPACITY = 0.6
_MAX_MARKED_POINT_COUNT = 60
_AXIS_TITLE = "Findings per 1,000 words, with 95% intervals"


class Point(NamedTuple):
    value: float = np.nan
    lower: float = np.nan
    upper: float = np.nan

    @classmethod
    def from_estimate(cls, estimate: Estimate | None, column: int) -> "Point":
        return cls(*(float(values[column]) for values in estimate)) if estimate else cls()

    @property
    def value_text(self) -> str:
        return format_number(self.value)

    @property
    def interval_text(self) -> str:
        return "" if isnan(self.upper) else f"({format_number(self.lower, self.upper)}–{format_number(self.upper)})"


def format_number(value: float, upper_bound: float = 0) -> str:
    """A value below 0.01 gets four decimals, unless it is the lower bound of a larger `upper_bound`."""
    if upper_bound >= 0.1 and value < 0.01:
        value = round(value, 2)
    if not isfinite(value):
        return "∞" if isinf(value) else "–"
    return "0" if not value else f"{value:.{1 if value >= 10 else 2 if value >= 0.01 else 4}f}"


def compute_heat_opacity(value: float, max_value: float) -> float:
    """The square root keeps the less frequent techniques distinguishable."""
    return round(_MAX_HEAT_OPACITY * sqrt(value / max_value), 2) if max_value else 0


def build_data_url(svg: str) -> str:
    return "data:image/svg+xml;base64," + b64encode(svg.encode()).decode()


def draw_heat_map(
    group_names: Sequence[str], rows: Sequence[tuple[str, list[Point], bool]], max_value: float
) -> Markup:
    """Each row is a name, a point for each group, and whether it is shaded."""
    left, cell_width, cell_height, top = 230, 104, 34, 48
    elements = [_draw_text(0, 14, _AXIS_TITLE)]
    for index, name in enumerate(group_names):
        for line_index, line in enumerate(reversed(wrap(name, 15, max_lines=2, placeholder="…"))):
            x = left + (index + 0.5) * cell_width
            elements.append(_draw_text(x, top - 6 - 13 * line_index, line, "middle", font_weight=600))
    for row_index, (name, points, is_shaded) in enumerate(rows):
        y = top + row_index * cell_height
        elements.append(_draw_text(left - 8, y + 21, truncate_text(name, 36), "end"))
        for index, point in enumerate(points):
            x = left + index * cell_width
            opacity = compute_heat_opacity(point.value, max_value) if is_shaded else 0
            size = {"width": cell_width - 2, "height": cell_height - 2}
            elements += (
                _draw("rect", x=x, y=y, **size, fill=SERIES_COLOURS[0], fill_opacity=opacity),
                _draw_text(x + cell_width / 2, y + 14, point.value_text, "middle", font_weight=600),
                _draw_text(x + cell_width / 2, y + 27, point.interval_text, "middle", font_size=10),
            )
    return _draw_svg(left + cell_width * len(group_names), top + cell_height * len(rows), "Heat map", elements)


def draw_interval_plot(group_names: Sequence[str], series: Mapping[str, list[Point]]) -> Markup:
    """A row for each group, with a point and its interval for each series."""
    names = [truncate_text(name, 24) for name in group_names]
    left, right = 12 + _CHARACTER_WIDTH * max(map(len, names)), _WIDTH - 16
    elements, top = _draw_legend(series)
    row_height = 12 + 10 * len(series)
    bottom = top + row_height * len(names)
    ticks = _choose_ticks(point for points in series.values() for point in points)

    def scale(value: float) -> float:
        return left + (right - left) * min(value / ticks[-1], 1.03)

    for tick in ticks:
        elements += (
            _draw_grid_line(scale(tick), top, scale(tick), bottom),
            _draw_text(scale(tick), bottom + 14, f"{tick:g}", "middle"),
        )
    for index, name in enumerate(names):
        elements.append(_draw_text(left - 8, top + (index + 0.5) * row_height + 4, name, "end"))
        for series_index, points in enumerate(series.values()):
            y, point = top + index * row_height + 11 + 10 * series_index, points[index]
            elements += _draw_point(series_index, *((scale(value), y) for value in point))
    elements.append(_draw_text(right, bottom + 32, _AXIS_TITLE, "end"))
    return _draw_svg(_WIDTH, bottom + 38, "Rates by group", elements)


def draw_timeline(series: Mapping[str, Mapping[str, Point]]) -> Markup:
    """`series` maps periods, such as `2026-02`, to points. A line is broken where a period has no articles."""
    periods = sorted({period for points in series.values() for period in points})
    all_periods = [*np.arange(np.datetime64(periods[0]), np.datetime64(periods[-1])).astype(str), periods[-1]]
    offsets = {period: offset for offset, period in enumerate(all_periods)}
    elements, top = _draw_legend(series)
    elements.append(_draw_text(0, top + 10, _AXIS_TITLE))
    left, right, top, bottom = 34, _WIDTH - 4, top + 24, top + 150
    ticks = _choose_ticks(point for points in series.values() for point in points.values())
    step = (right - left) / len(all_periods)

    def scale(value: float) -> float:
        return bottom - (bottom - top) * min(value / ticks[-1], 1.03)

    for tick in ticks:
        elements += (
            _draw_grid_line(left, scale(tick), right, scale(tick)),
            _draw_text(left - 6, scale(tick) + 4, f"{tick:g}", "end"),
        )
    label_width = _CHARACTER_WIDTH * len(periods[0])
    for offset in range(0, len(all_periods), ceil((label_width + 12) / step)):
        if label_width / 2 <= (x := left + (offset + 0.5) * step) <= _WIDTH - label_width / 2:
            elements.append(_draw_text(x, bottom + 16, str(all_periods[offset]), "middle"))
    for series_index, points in enumerate(series.values()):
        shift = (series_index - (len(series) - 1) / 2) * min(5, step / (len(series) + 1))
        line, bars, previous_offset, colour = "", "", None, SERIES_COLOURS[series_index]
        for period, point in sorted(points.items()):
            x = left + (offsets[period] + 0.5) * step + shift
            line += f"{'L' if offsets[period] - 1 == previous_offset else 'M'}{x:.1f} {scale(point.value):.1f}h0"
            previous_offset = offsets[period]
            if len(periods) <= _MAX_MARKED_POINT_COUNT:
                elements += _draw_point(series_index, *((x, scale(value)) for value in point))
            elif point.interval_text:
                bars += f"M{x:.1f} {scale(point.lower):.1f}V{scale(point.upper):.1f}"
        elements += (
            _draw("path", d=bars, stroke=colour, stroke_width=step, opacity=0.2),
            _draw("path", d=line, stroke=colour, stroke_width=1.5, stroke_linecap="round", fill="none"),
        )
    return _draw_svg(_WIDTH, bottom + 22, "Rates over time", elements)


def _choose_ticks(points: Iterable[Point]) -> list[float]:
    """End at twice the highest rate at most, so that one wide interval is clipped instead of shrinking all others."""
    values, _, upper_bounds = np.nan_to_num(list(points)).T
    maximum = max(values.max(), min(upper_bounds.max(), 2 * values.max() or np.inf)) or 1
    magnitude = 10.0 ** floor(log10(maximum / 5))
    step = next(magnitude * factor for factor in (1, 2, 5, 10) if magnitude * factor * 5 >= maximum)
    return [step * index for index in range(ceil(maximum / step) + 1)]


def _draw_legend(names: Collection[str]) -> tuple[list[str], float]:
    """Return the elements and their height. A single series needs no legend."""
    elements: list[str] = []
    x, y = 0.0, 12
    for index, name in enumerate(truncate_text(name, 28) for name in names if len(names) > 1):
        if x + (width := 28 + _CHARACTER_WIDTH * len(name)) > _WIDTH:
            x, y = 0, y + 16
        elements += _draw_marker(index, x + 5, y - 4), _draw_text(x + 14, y, name)
        x += width
    return elements, y + 10 if elements else 2


def _draw_point(series_index: int, *coordinates: tuple[float, float]) -> list[str]:
    center, (x1, y1), (x2, y2) = coordinates
    bar = _draw("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=SERIES_COLOURS[series_index], stroke_width=1.5, opacity=0.7)
    elements = [] if isnan(x2 + y2) else [bar]
    return elements if isnan(sum(center)) else [*elements, _draw_marker(series_index, *center)]


def _draw_marker(series_index: int, x: float, y: float) -> str:
    """Shapes differ, so that series stay distinct in greyscale."""
    shapes = "m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0", "m-3-3h6v6h-6z", "m0-4.5l4.5 4.5l-4.5 4.5l-4.5-4.5z"
    colour = SERIES_COLOURS[series_index]
    fill = colour if series_index < len(shapes) else "white"
    return _draw("path", d=f"M{x:.1f} {y:.1f}{shapes[series_index % len(shapes)]}", fill=fill, stroke=colour)


def _draw_grid_line(x1: float, y1: float, x2: float, y2: float) -> str:
    return _draw("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke="#888", opacity=0.3)


def _draw_text(x: float, y: float, text: str, anchor: str = "start", **attributes: object) -> str:
    printable_text = "".join(filter(str.isprintable, text))  # XML cannot store control characters.
    return _draw("text", escape(printable_text), x=x, y=y, text_anchor=anchor, **attributes)


def _draw_svg(width: float, height: float, title: str, elements: list[str]) -> Markup:
    style = {"font_family": "Helvetica, Arial, sans-serif", "font_size": 12, "fill": "currentColor"}
    size = {"width": width, "height": height, "viewBox": f"0 0 {width} {height}"}
    content = "".join(elements)
    return Markup(
        _draw("svg", content, xmlns="http://www.w3.org/2000/svg", role="img", aria_label=title, **size, **style)
    )


def _draw(tag: str, content: str = "", /, **attributes: object) -> str:
    pairs = (
        f' {name.replace("_", "-")}="{escape(round(value, 2) if isinstance(value, float) else value)}"'
        for name, value in attributes.items()
    )
    return f"<{tag}{''.join(pairs)}>{content}</{tag}>"
