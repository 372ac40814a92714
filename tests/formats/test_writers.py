"""The registry of output formats and its writers, on a manually built record."""

import csv
import io
import json
import re
from pathlib import Path

import openpyxl
import pyarrow.parquet as pq
import pytest
from openpyxl.utils.escape import unescape

from swaylens import SwaylensError
from swaylens.formats.highlighting import split_into_segments
from swaylens.formats.writers import OUTPUT_FORMATS, infer_format_name

FINDINGS = [
    {"label": "Loaded_Language", "score": 0.9, "spans": [{"start": 10, "end": 15, "score": 0.8, "quoted": False}]},
    {"label": "Doubt", "score": 0.6, "spans": [{"start": 13, "end": 18, "score": 0.7, "quoted": True}]},
]
PARAGRAPH = {"start": 10, "end": 22, "text": "=b cd ef.<i>", "line": 3, "techniques": FINDINGS}
RECORD = {"id": "news/article7.txt", "language": "en", "model": "en", "threshold": 0.5, "paragraphs": [PARAGRAPH]}


def build_paragraph(line, start, text, *span_values):
    """Each of `span_values` is the words, the sentence index and the sentence score of a span of loaded language."""
    spans = [
        {
            "start": start + text.index(words),
            "end": start + text.index(words) + len(words),
            "score": 0.7,
            "quoted": False,
        }
        | {"sentence": sentence, "sentence_score": score}
        for words, sentence, score in span_values
    ]
    finding = {"label": "Loaded_Language", "score": max(span["sentence_score"] for span in spans), "spans": spans}
    return {"start": start, "end": start + len(text), "text": text, "line": line, "techniques": [finding]}


WRAPPED_RECORD = RECORD | {
    "title": "Shame",
    "title_paragraph": build_paragraph(0, 0, "Shame", ("Shame", 0, 0.8)),
    "sentences": [[0, 17], [18, 25]],
    "paragraphs": [
        build_paragraph(1, 0, "A vile", ("vile", 0, 0.6)),
        build_paragraph(2, 7, "plot here. Horrid!", ("plot", 0, 0.6), ("Horrid", 1, 0.9)),
    ],
}


def write_to_string(format_name, record=RECORD):
    output = io.StringIO(newline="")
    OUTPUT_FORMATS[format_name].write_records([record], output, get_model_scores={"en": {}}.__getitem__)
    return output.getvalue()


def write_to_bytes(format_name, records):
    output = io.BytesIO()
    OUTPUT_FORMATS[format_name].write_records(iter(records), output, get_model_scores={}.__getitem__)
    return output


@pytest.mark.parametrize(
    ("file_name", "expected"),
    [
        ("a.TXT", "text"),
        ("a.csv", "csv"),
        ("a.htm", "html"),
        ("a.html", "html"),
        ("a.json", "json"),
        ("a", "jsonl"),
        ("a.ndjson", "jsonl"),
        ("a.jsonl.gz", "jsonl"),
        ("a.CSV.GZ", "csv"),
        ("a.2026-02", "jsonl"),
        ("a.XLSX", "xlsx"),
    ],
)
def test_extension_selects_the_format(file_name, expected):
    assert infer_format_name(Path(file_name), is_terminal=True) == expected


@pytest.mark.parametrize("file_name", ["a.xls", "a.PDF", "a.tsv.gz", "a.jsonl.zst", "a.csv.zip"])
def test_extension_of_an_unsupported_format_is_refused(file_name):
    with pytest.raises(SwaylensError, match="cannot write"):
        infer_format_name(Path(file_name))


def test_standard_output_is_text_only_on_a_terminal():
    assert (infer_format_name(None, is_terminal=True), infer_format_name(None)) == ("text", "jsonl")


def test_json_lines_round_trips_the_record():
    assert json.loads(write_to_string("jsonl")) == RECORD


def test_csv_has_one_row_per_span_and_escapes_formulas():
    rows = csv.DictReader(write_to_string("csv").removeprefix("\ufeff").splitlines())
    assert [(row["technique"], row["span"], row["quoted"]) for row in rows] == [
        ("Loaded_Language", "'=b cd", "False"),
        ("Doubt", "cd ef", "True"),
    ]


def test_csv_appends_input_columns_and_renames_those_that_collide():
    record = RECORD | {"title": "T", "columns": {"=outlet": "=A1", "score": 3, "input_score": 4}}
    header, row, _ = csv.reader(write_to_string("csv", record).removeprefix("\ufeff").splitlines())
    assert header[:16] == [
        *("id", "paragraph", "technique", "group", "score", "start", "end", "span_score", "span", "text"),
        *("language", "genre", "model", "error", "quoted", "unevaluated"),
    ]
    assert (header[-3:], row[-3:]) == (["'=outlet", "input_input_score", "input_score"], ["'=A1", "3", "4"])
    assert (row[header.index("title")], row[header.index("score")]) == ("T", "0.9")


def test_parquet_has_the_columns_of_all_records_with_one_type_each():
    all_columns = [
        {"likes": 1, "mixed": 1, "post": 2**63, "text_cut": "\ud83d"},
        {"likes": 2.5, "mixed": "x", "tags": ["é"], "paid": True},
    ]
    table = pq.read_table(write_to_bytes("parquet", [RECORD | {"paragraphs": [], "columns": c} for c in all_columns]))
    assert table.select(table.column_names[-6:]).to_pydict() == {
        "likes": [1.0, 2.5],
        "mixed": ["1", "x"],
        "post": [str(2**63), None],
        "text_cut": ["\\ud83d", None],
        "tags": [None, '["é"]'],
        "paid": [None, True],
    }


def test_empty_input_gives_valid_files():
    assert pq.read_table(write_to_bytes("parquet", [])).num_rows == 0
    assert len(list(openpyxl.load_workbook(write_to_bytes("xlsx", [])).active.values)) == 1


@pytest.mark.parametrize("text", ["=1+1", "#N/A", "007", "a\x1b_x0041_", "ab" * 40_000, "😀" * 20_000], ids=range(6))
def test_excel_stores_text_whole_and_as_text(text):
    header, row, _ = openpyxl.load_workbook(write_to_bytes("xlsx", [RECORD | {"columns": {"note": text}}])).active.rows
    cells = [cell for name, cell in zip(header, row, strict=True) if name.value.startswith("note")]
    assert "".join(unescape(cell.value) for cell in cells) == text
    assert all(cell.data_type == "s" and len(cell.value.encode("utf-16-le")) <= 2 * 32_767 for cell in cells)


def test_excel_continues_on_another_sheet_at_the_row_limit(monkeypatch):
    monkeypatch.setattr("swaylens.formats.writers.excel._MAX_ROW_COUNT", 4)
    workbook = openpyxl.load_workbook(write_to_bytes("xlsx", [RECORD | {"id": name} for name in "ab"]))
    assert [[row[0] for row in sheet.values] for sheet in workbook] == [["id", "a", "a", "b"], ["id", "b"]]


def test_text_lists_findings_with_their_spans():
    assert "    Loaded language 0.90: “=b cd”\n" in write_to_string("text")


def test_html_escapes_markup():
    html = write_to_string("html")
    assert "<b>2 findings</b>" in html and ".&lt;i&gt;" in html


def test_text_lists_title_findings_and_joins_a_finding_across_lines():
    assert write_to_string("text", WRAPPED_RECORD).splitlines()[:9] == [
        "news/article7.txt: 3 findings (model en)",
        "",
        "Title: Shame",
        "    Loaded language 0.80: “Shame”",
        "",
        "A vile",
        "plot here. Horrid!",
        "    Loaded language 0.60: “vile plot”",
        "    Loaded language 0.90: “Horrid”",
    ]


def test_html_captions_each_span_once_with_its_sentence_score():
    html = write_to_string("html", WRAPPED_RECORD)
    assert "<b>3 findings</b>" in html
    assert re.findall(r'aria-label="Loaded language (.*?)"', html) == ["0.80", "0.60", "0.90"]


def test_table_identifies_findings_sentences_and_title_rows():
    table = pq.read_table(write_to_bytes("parquet", [WRAPPED_RECORD]))
    assert table.select(["span", "finding", "sentence", "paragraph", "in_title", "score"]).to_pydict() == {
        "span": ["Shame", "vile", "plot", "Horrid"],
        "finding": [1, 2, 2, 3],
        "sentence": [0, 0, 0, 1],
        "paragraph": [0, 1, 2, 2],
        "in_title": [True, False, False, False],
        "score": [0.8, 0.6, 0.6, 0.9],
    }


def test_semeval_has_one_row_per_line_and_none_for_the_title():
    assert write_to_string("semeval", WRAPPED_RECORD) == "7\t1\tLoaded_Language\n7\t2\tLoaded_Language\n"


def test_semeval_writes_paragraph_labels_or_the_genre():
    assert write_to_string("semeval") == "7\t3\tDoubt,Loaded_Language\n"
    assert write_to_string("semeval", RECORD | {"genre": {"label": "satire"}}) == "7\tsatire\n"


def test_overlapping_spans_duplicate_no_text():
    segments = split_into_segments(PARAGRAPH)
    assert [(segment.text, len(segment.findings), len(segment.ending_findings)) for segment in segments] == [
        ("=b ", 1, 0),
        ("cd", 2, 1),
        (" ef", 1, 1),
        (".<i>", 0, 0),
    ]
