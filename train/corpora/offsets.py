"""Convert an annotation tool's span offsets to code points.

Browsers count UTF-16 units, and may count `\\r\\n` as one character. An export does not say which it did.
"""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from swaylens.formats.cells import RawSpan
from swaylens.remote.errors import SwaylensError

logger = logging.getLogger(__name__)


class OffsetUnit(NamedTuple):
    is_utf16: bool
    merges_crlf: bool

    def convert_spans(self, text: str, spans: Sequence[RawSpan]) -> list[RawSpan]:
        # The index in `text` of each offset. Offsets past the end stay past the end.
        indices = [
            index
            for index, character in enumerate(text)
            if not (self.merges_crlf and index and text.startswith("\r\n", index - 1))
            for _ in range(2 if self.is_utf16 and character > "\uffff" else 1)
        ]

        def convert_offset(offset: int) -> int:
            return (
                offset
                if offset < 0
                else indices[offset]
                if offset < len(indices)
                else len(text) + offset - len(indices)
            )

        return [span._replace(start=convert_offset(span.start), end=convert_offset(span.end)) for span in spans]


#: By the value of a row's `offset_unit`.
OFFSET_UNITS = {
    "code-point": OffsetUnit(is_utf16=False, merges_crlf=False),
    "utf-16": OffsetUnit(is_utf16=True, merges_crlf=False),
    "code-point-lf": OffsetUnit(is_utf16=False, merges_crlf=True),
    "utf-16-lf": OffsetUnit(is_utf16=True, merges_crlf=True),
}
#: The `offset_unit` of a tool's export, whose unit is inferred from its spans.
UNKNOWN_UNIT = "unknown"
_DEFAULT_UNIT = "code-point"
_UNIT_DEPENDENT_TEXT = re.compile(r"\r\n|[\U00010000-\U0010ffff]")


@dataclass(frozen=True)
class SpanCandidates:
    """One row's spans, as each offset unit that agrees with the row's quotes would place them."""

    text: str
    spans_by_unit: dict[str, list[RawSpan]]
    #: Whether the row is in swaylens's own format, with nothing to say that its offsets are not code points.
    has_default_unit: bool

    @classmethod
    def from_spans(cls, text: str, spans: Sequence[RawSpan], unit_name: str) -> Self:
        """`unit_name` is the row's `offset_unit`, which may be empty."""
        if unit_name not in ("", UNKNOWN_UNIT, *OFFSET_UNITS):
            raise SwaylensError(f'"offset_unit" must be one of {", ".join(OFFSET_UNITS)}, not {unit_name!r}')
        is_unit_dependent = spans and _UNIT_DEPENDENT_TEXT.search(text)
        converted = {
            name: OFFSET_UNITS[name].convert_spans(text, spans) if is_unit_dependent else list(spans)
            for name in ([unit_name] if unit_name in OFFSET_UNITS else OFFSET_UNITS)
        }
        mismatches = {name: _list_misquoted_spans(text, unit_spans) for name, unit_spans in converted.items()}
        if all(mismatches.values()):
            _, start, end, quote = min(mismatches.values(), key=len)[0]
            raise SwaylensError(f"a span quotes {quote!r:.80}, but its offsets select {text[start:end]!r:.80}")
        spans_by_unit = {name: converted[name] for name in converted if not mismatches[name]}
        return cls(text, spans_by_unit, has_default_unit=not unit_name and not any(span.quote for span in spans))

    @property
    def is_ambiguous(self) -> bool:
        return not self.has_default_unit and len({tuple(spans) for spans in self.spans_by_unit.values()}) > 1

    def count_errors(self, unit_name: str) -> int:
        """The span edges that the unit puts inside a word or outside the text. A contradicted quote counts as two."""
        if unit_name not in self.spans_by_unit:
            return 2
        return sum(
            offset > len(self.text) or (0 < offset < len(self.text) and self.text[offset - 1 : offset + 1].isalnum())
            for span in self.spans_by_unit[unit_name]
            for offset in (span.start, span.end)
        )

    def select_spans(self, error_counts: dict[str, int]) -> list[RawSpan]:
        """The spans in the unit that fits the whole file best, given `count_unit_errors` of all its rows."""
        min_count = min(error_counts[name] for name in self.spans_by_unit)
        best = [spans for name, spans in self.spans_by_unit.items() if error_counts[name] == min_count]
        if self.has_default_unit:
            if (spans := self.spans_by_unit[_DEFAULT_UNIT]) in best:
                return spans
            raise SwaylensError(
                "the spans seem shifted: they fit better if offsets count UTF-16 units or take \\r\\n as one; "
                f'add "offset_unit" to the row: one of {", ".join(OFFSET_UNITS)}'
            )
        if any(spans != best[0] for spans in best):
            raise SwaylensError(
                "the text has emoji or Windows line ends, and the spans do not show how its offsets count them; "
                f'add "offset_unit" to the row: one of {", ".join(OFFSET_UNITS)}'
            )
        return best[0]


def count_unit_errors(source_name: str, rows: Sequence[SpanCandidates]) -> dict[str, int]:
    error_counts = {name: sum(row.count_errors(name) for row in rows) for name in OFFSET_UNITS}
    if ambiguous_count := sum(row.is_ambiguous for row in rows):
        unit_name = min(error_counts, key=error_counts.__getitem__)
        logger.info(
            "%s: the spans of %d rows depend on the offset unit; %s fits the word boundaries best",
            *(source_name, ambiguous_count, unit_name),
        )
    return error_counts


def _list_misquoted_spans(text: str, spans: Sequence[RawSpan]) -> list[RawSpan]:
    def normalize(words: str) -> str:
        # Label Studio quotes a line break as a backslash and an "n".
        return " ".join(re.sub(r"\\[rn]", " ", words).split())

    return [span for span in spans if span.quote and normalize(text[span.start : span.end]) != normalize(span.quote)]
