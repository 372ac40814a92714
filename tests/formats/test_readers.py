"""Every input format, in the encodings and layouts that real files have."""

import csv
import gzip
import io
import json
import sys
import tracemalloc

import pandas
import pytest
from helpers import run_command, write_rows
from openpyxl import Workbook

from swaylens import SwaylensError
from swaylens.formats.readers import ReadOptions, find_inputs, read_documents, read_rows, read_stream_documents
from swaylens.train.corpora import read_labelled

ROWS = [
    {"id": "007", "text": 'The café’s “crooks”, again; they say "no".\nA second line.', "labels": "Doubt"},
    {"id": "b", "text": "=Déjà vu", "labels": ""},
]
PARAGRAPHS = [
    "The council voted on Tuesday to lease the old harbour to a private operator for the next forty years.",
    "Opponents called the plan a disgraceful surrender, and said that they would take the council to court.",
    "The full contract will be published on Friday, and a public hearing is planned for the twelfth of February.",
]


def make_table(delimiter=",", header=("id", "text", "labels")):
    output = io.StringIO(newline="")
    csv.writer(output, delimiter=delimiter).writerows([header, *(row.values() for row in ROWS)])
    return output.getvalue()


def make_workbook():
    workbook, output = Workbook(), io.BytesIO()
    workbook.active.append(["Notes, and no articles"])
    sheet = workbook.create_sheet("News")
    for cells in (
        ["My export"],
        [],
        [None, "ID", "Text", "Labels"],
        [None, 7, ROWS[0]["text"], "Doubt"],
        [],
        [None, "b"],
    ):
        sheet.append(cells)
    sheet["B4"].number_format = "000"
    sheet["C6"].value, sheet["C6"].data_type = ROWS[1]["text"], "s"
    workbook.save(output)
    return output.getvalue()


JSON_LINES = "".join(json.dumps(row, ensure_ascii=False) + "\r\n\r\n" for row in ROWS)
FILES = {
    "plain.csv": make_table().encode(),
    "excel.CSV": ("My export;;\r\n;;\r\n" + make_table(";", ("ID", " Text ", "LABELS")) + ";;\r\n").encode("cp1252"),
    "stated.csv": ("sep=|\r\n" + make_table("|")).encode("utf-8-sig"),
    "unicode.tsv": make_table("\t").encode("utf-16"),
    "packed.csv.GZ": gzip.compress(make_table().encode()),
    "windows.jsonl": JSON_LINES.encode("utf-8-sig"),
    "wide.NDJSON": JSON_LINES.encode("utf-16"),
    "lines.json": JSON_LINES.encode("cp1252"),
    "list.json": json.dumps(ROWS, indent=2).encode("utf-16"),
    "wrapped.json": json.dumps({"count": 2, "articles": ROWS}).encode(),
    "book.xlsx": make_workbook(),
    "frame.parquet": pandas.DataFrame(ROWS).rename(columns=str.upper).to_parquet(),
}


def read_file(path, **options):
    return list(read_documents([path], ReadOptions(**options), continue_on_error=True))


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_documents_for_prediction_and_training(name, tmp_path):
    (tmp_path / name).write_bytes(FILES[name])
    assert [(document.id, document.text, document.error_message) for document in read_file(tmp_path / name)] == [
        (row["id"], row["text"], None) for row in ROWS
    ]
    assert [document.get_paragraph_labels() for document in read_labelled([tmp_path / name], "train")] == [
        [{"Doubt"}],
        [set()],
    ]


@pytest.mark.parametrize("name", FILES)
def test_every_format_is_read_from_an_in_memory_stream(name):
    documents = read_stream_documents(io.BytesIO(FILES[name]), name)
    assert [(document.id, document.text) for document in documents] == [(row["id"], row["text"]) for row in ROWS]


def test_stream_name_selects_the_format_and_appears_in_ids_and_errors():
    [document] = read_stream_documents(io.BytesIO(gzip.compress(b"Crooks.")), "upload.gz")
    assert (document.id, document.text) == ("upload.gz", "Crooks.")
    with pytest.raises(SwaylensError, match=r"^upload\.DOC: \.doc files are not supported"):
        list(read_stream_documents(io.BytesIO(b"Crooks."), "upload.DOC"))


def test_read_rows_raises_at_the_first_invalid_row(tmp_path):
    path = write_rows(tmp_path / "a.jsonl", [{"text": "a"}, {"body": "b"}])
    rows = read_rows(path)
    assert next(rows) == ("line 1", {"text": "a"})
    with pytest.raises(SwaylensError) as raised:
        next(rows)
    assert str(raised.value).startswith(f'{path}, line 2: "text" is missing')


def test_format_lookup_imports_no_parser_library():
    code = "import sys, swaylens.formats.readers as r; assert r.is_tabular_file('a.xlsx'); print(*sys.modules)"
    imported_modules = set(run_command([sys.executable, "-c", code]).split())
    assert not {"docx", "ijson", "lxml", "openpyxl", "pypdfium2", "pyarrow", "trafilatura", "torch"} & imported_modules


def test_html_reader_extracts_only_the_article(tmp_path):
    menu = "<nav><a href='/'>Home</a> <a href='/s'>Subscribe now</a></nav><script>var crooks</script>"
    body = "".join(f"<p>{paragraph}</p>" for paragraph in PARAGRAPHS)
    page = (
        f"<html><head><title>Harbour lease</title></head><body>{menu}<article>{body}</article><footer>Cookies</footer>"
    )
    (tmp_path / "page.HTML").write_text(page, encoding="utf-16")
    (tmp_path / "page_files").mkdir()
    (tmp_path / "page.html").write_text(page)
    (tmp_path / "page_files/advert.html").write_text(page)
    documents = list(read_documents(find_inputs([str(tmp_path)])))
    assert {(document.title, document.text) for document in documents} == {("Harbour lease", "\n\n".join(PARAGRAPHS))}
    assert not any("advert" in document.id for document in documents)


@pytest.mark.parametrize(
    ("name", "content", "expected_message"),
    [
        ("a.txt", bytes(range(256)) * 4, "a.txt: this is not a text file"),
        ("a.txt", b"word " * 200_001, "the limit is 1,000,000"),
        ("a.txt.gz", gzip.compress(b" " * 20_000_000), "the limit is 1,000,000"),
        ("a.jsonl.gz", gzip.compress(b'{"text": "a"}')[:-9], "corrupt or truncated"),
        ("a.jsonl", b'{"text": \n', "a.jsonl, line 1: not valid JSON"),
        ("a.jsonl", b'{"body": "a"}', "--text-column"),
        ("a.csv", b"body\nOne\n", "--text-column"),
        ("a.csv", b"text\nOne, and more\n", "line 2: more cells than columns"),
        ("a.csv", b'text\n"One\nTwo\n', "ends on line 3; check its quotation marks"),
        ("a.csv", b"id,text\n```\n", "line 2: the row ends before its text"),
        ("a.csv", b"text,Text\na,b\n", "two columns"),
        ("a.json", b'[{"text": "a"', "not valid JSON"),
        ("a.xlsx", b"text", "not an Excel workbook"),
        ("a.parquet", b"text", "not a readable Parquet file"),
        ("a.html", b"<html></html>", "no article"),
    ],
    ids=range(15),
)
def test_unreadable_input_reports_its_cause(name, content, expected_message, tmp_path):
    (tmp_path / name).write_bytes(content)
    [document] = read_file(tmp_path / name)
    assert expected_message in document.error_message


def test_corrupt_byte_invalidates_only_its_row(tmp_path):
    (tmp_path / "a.jsonl").write_bytes(JSON_LINES.encode() + b'{"text": "caf\xe9"}\n' + JSON_LINES.encode())
    documents = read_file(tmp_path / "a.jsonl")
    assert [document.text for document in documents if not document.error_message] == [row["text"] for row in ROWS * 2]
    assert "line 5: input contains bytes that are invalid" in documents[2].error_message


def test_read_options_override_text_column_and_encoding(tmp_path):
    (tmp_path / "late.csv").write_bytes(b"body\n" + (b"word " * 300 + b"\n") * 800 + "Zażółć\n".encode("cp1250"))
    assert "line 802" in read_file(tmp_path / "late.csv", text_column="Body")[-1].error_message
    assert "--encoding" in read_file(tmp_path / "late.csv", text_column="Body")[-1].error_message
    assert read_file(tmp_path / "late.csv", text_column="Body", encoding="cp1250")[-1].text == "Zażółć"


def test_peak_memory_is_independent_of_row_count(tmp_path):
    peak_bytes = []
    for row_count in (1_000, 10_000):
        path = write_rows(tmp_path / f"{row_count}.jsonl", [{"text": "word " * 400}] * row_count)
        tracemalloc.start()
        assert sum(1 for _ in read_documents([path])) == row_count
        peak_bytes.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peak_bytes[1] < 1.5 * peak_bytes[0]
