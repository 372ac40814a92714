"""Records as highlighted text. Each finding is also listed by name, so nothing depends on colour."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from typing import TextIO

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from swaylens.findings import SentenceFinding, list_findings
from swaylens.remote.records import Explanation, ParagraphRecord, Record

from ..highlighting import (
    DISCLAIMER,
    GROUP_COLOURS,
    build_weighted_words,
    get_display_name,
    get_group_index,
    join_clipped_spans,
    select_top_words,
    split_into_segments,
)

# Replace control characters, so that the terminal does not interpret an article's escape sequences.
_CONTROL_CHARACTER_TABLE = {code: "\ufffd" for code in (*range(0x20), *range(0x7F, 0xA0)) if code != ord("\t")}


def write_text(records: Iterable[Record], output: TextIO) -> None:
    console = Console(file=output, highlight=False, soft_wrap=not output.isatty())
    for record in records:
        findings = list_findings(record)
        console.print(_build_text(f"{record['id']}: {_format_summary(record, len(findings))}", "bold"), end="\n\n")
        findings_by_paragraph = defaultdict(list)
        for finding in findings:
            findings_by_paragraph[id(finding.parts[0].paragraph)].append(finding)
        for block in _group_paragraphs(record):
            detail_lines: list[Text] = []
            for paragraph in block:
                prefix = "Title: " if paragraph is record.get("title_paragraph") else ""
                console.print(_build_text(prefix) + _highlight_paragraph(paragraph))
                detail_lines += map(_format_finding, findings_by_paragraph[id(paragraph)])
                for explanation in paragraph.get("explanations", ()):
                    detail_lines += _format_explanation(paragraph, explanation)
            for line in detail_lines:
                console.print(Padding(line, (0, 0, 0, 4), expand=False) if output.isatty() else Text("    ") + line)
            console.print()
    console.print(_build_text(DISCLAIMER, "dim"))


def _group_paragraphs(record: Record) -> list[list[ParagraphRecord]]:
    """The title, then the lines in blocks that no sentence extends beyond."""
    blocks = [[record["title_paragraph"]]] if "title_paragraph" in record else []
    sentences = record.get("sentences", [])
    for index, paragraph in enumerate(record["paragraphs"]):
        earlier_sentence_count = bisect_left(sentences, [paragraph["start"]])
        if index and earlier_sentence_count and sentences[earlier_sentence_count - 1][1] > paragraph["start"]:
            blocks[-1].append(paragraph)
        else:
            blocks.append([paragraph])
    return blocks


def _format_summary(record: Record, finding_count: int) -> str:
    if "error" in record:
        return f"not scored: {record['error']}"
    summary = f"{finding_count} finding{'' if finding_count == 1 else 's'} (model {record['model']})"
    if genre := record.get("genre"):
        summary += f"; reads most like {genre['label']} ({genre['scores'][genre['label']]:.2f})"
    return summary


def _build_text(text: str, style: str = "") -> Text:
    return Text.assemble((text.translate(_CONTROL_CHARACTER_TABLE), style))


def _get_label_style(label: str) -> str:
    return f"bold {GROUP_COLOURS[get_group_index(label)]}"


def _highlight_paragraph(paragraph: ParagraphRecord) -> Text:
    return Text().join(
        _build_text(
            segment.text, f"underline {_get_label_style(segment.findings[0]['label'])}" if segment.findings else ""
        )
        for segment in split_into_segments(paragraph)
    )


def _format_finding(finding: SentenceFinding) -> Text:
    span_texts = (
        f"“{span.text}”{' (quoted)' if span.clipped_spans[0].get('quoted') else ''}"
        for span in join_clipped_spans(finding)
    )
    evidence = ", ".join(span_texts) or "the paragraph as a whole"
    score = f"{finding.score:.2f}{' (unevaluated)' if finding.is_unevaluated else ''}"
    name = _build_text(get_display_name(finding.label), _get_label_style(finding.label))
    return name + _build_text(f" {score}: {evidence}")


def _format_explanation(paragraph: ParagraphRecord, explanation: Explanation) -> list[Text]:
    words = build_weighted_words(paragraph, explanation)
    coloured_text = Text()
    for word in words:
        channel_value = round(255 - 150 * word.intensity)
        colour = (
            f"rgb(255,{channel_value},{channel_value})"
            if word.value > 0
            else f"rgb({channel_value},{channel_value},255)"
        )
        style = f"black on {colour}" if word.intensity >= 0.1 else ""
        coloured_text += _build_text(word.separator) + _build_text(word.text, style)
    word_value_sum = sum(word.value for word in words)
    return [
        _build_text(f"Why {get_display_name(explanation['label'])}", "bold")
        + _build_text(
            f" {explanation['score']:.2f} = base {explanation['base']:.2f}, words {word_value_sum:+.2f}, "
            f"other paragraphs {explanation['context']:+.2f}"
        ),
        coloured_text,
        _build_text("  ".join(f"{word.text} {word.value:+.2f}" for word in select_top_words(words)), "dim"),
    ]
