"""Records as pre-annotations for Label Studio and doccano. Both run in a browser, so offsets count UTF-16 units."""

from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any, NamedTuple, TextIO

from swaylens.findings import get_sole_genre, list_findings, rebuild_document
from swaylens.remote.records import Record

from .json import write_json
from .json_lines import write_json_lines


class _Region(NamedTuple):
    label: str
    start: int
    end: int
    quote: str
    score: float


def write_label_studio(records: Iterable[Record], output: TextIO) -> None:
    """Tasks for a project with `<Text name="text">`, `<Labels name="label">` and `<Choices name="genre">`."""
    write_json(_build_label_studio_tasks(records), output)


def _build_label_studio_tasks(records: Iterable[Record]) -> Iterator[dict[str, Any]]:
    for record, data, regions in _convert_records(records):
        results: list[dict[str, Any]] = [
            {
                "id": f"finding-{region_index}",
                "from_name": "label",
                "to_name": "text",
                "type": "labels",
                "score": score,
                "value": {"start": start, "end": end, "text": quote, "labels": [label]},
            }
            for region_index, (label, start, end, quote, score) in enumerate(regions)
        ]
        if genre := get_sole_genre(record):
            results.append({"from_name": "genre", "to_name": "text", "type": "choices", "value": {"choices": [genre]}})
        prediction = {"model_version": f"{record['model']}@{record.get('revision')}", "result": results}
        yield {"data": data, "predictions": [prediction]}


def write_doccano(records: Iterable[Record], output: TextIO) -> None:
    """Rows for a sequence labelling project or, from a genre model, for a text classification project."""
    rows = (
        {
            **data,
            "label": [genre]
            if (genre := get_sole_genre(record))
            else [[region.start, region.end, region.label] for region in regions],
            # doccano exports this field again, and quotes no words from which the unit could be inferred.
            "offset_unit": "utf-16",
        }
        for record, data, regions in _convert_records(records)
    )
    write_json_lines(rows, output)


def _convert_records(records: Iterable[Record]) -> Iterator[tuple[Record, dict[str, Any], list[_Region]]]:
    """Each record that has text, with its task's fields and its spans. A finding without spans covers its line."""
    for record in records:
        if not (text := rebuild_document(record).text):
            continue
        offsets = [0, *accumulate(2 if character > "\uffff" else 1 for character in text)]
        regions = [
            _Region(finding.label, offsets[start], offsets[end], text[start:end], finding.score)
            for finding in list_findings(record)
            if not finding.is_in_title
            for paragraph, spans in finding.parts
            for start, end in [(span["start"], span["end"]) for span in spans]
            or [(paragraph["start"], paragraph["end"])]
        ]
        fields = {"id": record["id"], "title": record.get("title"), "language": record["language"], "text": text}
        yield record, {name: value for name, value in fields.items() if value}, regions
