"""Tables and JSON that are easy to misread."""

import io
import json
import sys
from pathlib import Path

import pandas
import pytest

from swaylens import SwaylensError
from swaylens.formats.readers import TEASER_WARNING, ReadOptions, read_documents, read_stream_documents

FIXTURE_DIRECTORY = Path(__file__).with_name("fixtures")
TEXTS = ["The pool opens at six.", "A disgraceful scheme."]


def read_content(name, content=None, **options):
    content = (FIXTURE_DIRECTORY / name).read_bytes() if content is None else content
    stream = io.BytesIO(content.encode() if isinstance(content, str) else content)
    return list(read_stream_documents(stream, name, ReadOptions(**options)))


def read_texts(name, content=None, **options):
    return [document.error_message or document.text for document in read_content(name, content, **options)]


def test_cell_named_text_is_not_a_header():
    expected_message = 'there is no column "text"; set --text-column to one of "headline", "body", "type"$'
    pandas.read_csv(FIXTURE_DIRECTORY / "cell-named-text.csv").to_excel(workbook := io.BytesIO(), index=False)
    for name, content in [
        ("cell-named-text.csv", None),
        ("a.xlsx", workbook.getvalue()),
        ("a.csv", 'headline,body,type\nPier,"One\ntext\ntwo",video\n'),
        ("a.txt", "headline\tbody\ttype\nPier\tClosed\ttext\nPool\tOpen\tvideo\n"),
    ]:
        with pytest.raises(SwaylensError, match=expected_message):
            read_content(name, content)
    assert len(read_content("cell-named-text.csv", text_column="body")) == 3


@pytest.mark.parametrize("preamble", ["Exported:,2026-03-02\n", "Source,Factiva\n\n", "My export\n"])
def test_rows_above_the_header_are_skipped(preamble):
    assert read_texts("a.csv", f"{preamble}id,text\n1,{TEXTS[0]}\n") == TEXTS[:1]


def test_unbalanced_quotation_marks_do_not_merge_rows():
    assert read_texts("leading-quote.tsv") == [
        '"Never again, he told the crowd.',
        TEXTS[0],
        'They called it "a disgrace".',
    ]
    content = 'id\ttext\n1\t"Never\n2\tA disgrace"\n3\t"One\n""two"""\n'
    assert read_texts("a.tsv", content) == ['"Never', 'A disgrace"', 'One\n"two"']
    assert "a quotation mark joins several rows" in read_texts("a.csv", content.replace("\t", ","))[0]
    assert read_texts("a.csv", 'id,text\n1,"Toll\n1,000 dead"\n2,"Hello\nBye, all"\n') == [
        "Toll\n1,000 dead",
        "Hello\nBye, all",
    ]


def test_excel_unicode_text_is_a_table():
    assert read_texts("excel-unicode-text.txt") == TEXTS


@pytest.mark.parametrize(
    "content",
    [
        "id,text\n1,{}\n2,{}\n",
        "My export\n\nid;text\n1;{}\n2;{}\n",
        "text\n{}\n{}\n",
        '{{"text": "{}"}}\n{{"text": "{}"}}\n',
        '[\n {{"text": "{}"}}, {{"text": "{}"}}]',
        '{{"articles": [{{"text": "{}"}}, {{"text": "{}"}}]}}',
    ],
)
def test_standard_input_may_be_a_table(content, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.format(*TEXTS).encode())))
    assert [document.text for document in read_documents([None])] == TEXTS


@pytest.mark.parametrize(
    "text",
    [
        "Audio, text, video\nOne, two, three\n",
        "London, Tuesday\nThe council voted, and left.\n",
        "\tOne\n\tTwo\n",
        "Pier closes | Eastmoor Post\nNews | Local\n",
        "Toll hits 1,000\nAbout 2,000 fled\n",
        "[Editor's note] {sic}",
        "",
    ],
)
def test_prose_is_not_taken_for_a_table(text):
    assert read_texts("a.txt", text) == [text]


def test_nested_field_is_named_with_dots():
    row = json.loads((FIXTURE_DIRECTORY / "nested.jsonl").read_text())
    for name, content in [
        ("nested.jsonl", None),
        ("a.json", json.dumps({"response": {"results": [row], "facets": [{"name": "a"}]}})),
        ("a.parquet", pandas.DataFrame([row]).to_parquet()),
    ]:
        [document] = read_content(name, content, text_column="Article.Body")
        assert (document.text, document.columns) == (row["article"]["body"], {"source": {"name": "Courier"}})
    assert read_texts("nested.jsonl")[0].endswith('one of "id", "article.body", "source.name"')


def test_pandas_missing_values_and_default_orientation_are_read():
    [document] = read_content("pandas-nan.json")
    assert (document.title, document.text, document.columns) == (None, TEXTS[1], {"shares": None})
    assert read_texts("a.jsonl", '{"title": NaN, "language": NaN, "text": "NaN"}') == ["NaN"]
    assert read_texts("a.json", pandas.DataFrame({"id": [1, 2], "text": TEXTS}).to_json()) == TEXTS


def test_json_tokens_may_cross_chunk_boundaries():
    suffix = json.dumps({"text": 'a \\ "NaN" [', "title": float("nan")})
    for padding in range(2**16 - len(suffix) - 2, 2**16 + 1):
        assert read_texts("a.json", f"[{' ' * padding}{suffix}]", encoding="utf-8") == ['a \\ "NaN" [']


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
@pytest.mark.parametrize(
    ("make_value", "expected_message"),
    [
        (lambda: "[" * 200 + "]" * 200, "nested too deeply"),
        (lambda: "[" * 10**6, "nested too deeply"),
        (lambda: '"' + "word " * 4 * 10**6 + '"', "too large"),
    ],
)
def test_deep_nesting_and_a_huge_string_are_rejected(name, make_value, expected_message, tmp_path):
    (tmp_path / name).write_text(f'{{"text": "a", "other": {make_value()}}}')
    with pytest.raises(SwaylensError, match=expected_message):
        list(read_documents([tmp_path / name]))


def test_telegram_export_gives_the_messages_with_text():
    channel = json.loads((FIXTURE_DIRECTORY / "telegram-channel.json").read_text())
    for export in (channel, {"chats": {"list": [channel]}}):
        documents = read_content("result.json", json.dumps(export))
        assert [document.columns["date"] for document in documents] == ["2026-03-02T08:00:00", "2026-03-03T08:00:00"]
        assert documents[1].text == "These greedy crooks have betrayed our town with a vile swindle."


def test_truncated_teaser_has_a_warning():
    [document] = read_content("newsapi.json", text_column="content")
    assert document.metadata["warning"] == TEASER_WARNING
    assert read_content("a.csv", "text\nWait and see…\n")[0].warning is None
