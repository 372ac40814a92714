"""Compressed files, ZIP archives and directories."""

import bz2
import gzip
import io
import json
import logging
import lzma
import os
import sys
import zipfile
from pathlib import Path

import pandas
import pytest

from swaylens import SwaylensError
from swaylens.formats.readers import find_inputs, read_documents, read_stream_documents

FIXTURE_DIRECTORY = Path(__file__).with_name("fixtures")
TABLE = b"text\nCrooks.\n"


def read_content(name, content):
    return list(read_stream_documents(io.BytesIO(content), name))


def make_zip(members):
    with zipfile.ZipFile(output := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return output.getvalue()


@pytest.mark.parametrize(("extension", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files_are_read(extension, module):
    parquet = pandas.DataFrame({"text": ["Crooks."]}).to_parquet()
    for name, content in (("a.csv", TABLE), ("a.parquet", parquet)):
        [document] = read_content(f"{name}.{extension}", module.compress(content))
        assert document.text == "Crooks."


@pytest.mark.skipif(sys.version_info < (3, 14), reason="compression.zstd is new in Python 3.14")
def test_zstandard_file_is_read():
    [document] = read_documents([FIXTURE_DIRECTORY / "articles.jsonl.zst"])
    assert document.text.startswith("The Eastmoor council")


def test_zipped_table_equals_the_table():
    path = FIXTURE_DIRECTORY / "stories.csv.zip"
    with zipfile.ZipFile(path) as archive:
        expected_texts = list(pandas.read_csv(archive.open(archive.namelist()[0]))["text"])
    assert [document.text for document in read_documents([path])] == expected_texts


def test_zip_is_read_like_a_directory():
    members = {
        "news/a.csv.gz": gzip.compress(TABLE),
        "news/b.pdf": b"Crooks.",
        "news/c.docx": (FIXTURE_DIRECTORY / "formatted.docx").read_bytes(),
        "news/d.zip": make_zip({"a.csv": TABLE}),
        "news/photo.jpg": b"",
        "__MACOSX/news/a.txt": b"",
    }
    documents = read_content("a.zip", make_zip(members))
    assert [(document.id, bool(document.error_message)) for document in documents] == [
        ("a.zip/news/a.csv.gz:2", False),
        ("a.zip/news/b.pdf", True),
        ("a.zip/news/c.docx", False),
        ("a.zip/news/d.zip", True),
    ]


def test_excessive_expansion_is_rejected():
    content = b" " * 50 * 2**20
    archive, compressed = make_zip({"a.jsonl": content}), gzip.compress(content)
    for name, file_content in {
        "a.jsonl.gz": compressed,
        "a.zip": archive,
        "a.docx": archive,
        "a.xlsx": archive,
    }.items():
        with pytest.raises(SwaylensError, match="expands to more than 200 times"):
            read_content(name, file_content)
    assert "expands to more" in read_content("a.zip", make_zip({"a.jsonl.gz": compressed}))[-1].error_message


def test_directory_skips_earlier_outputs(tmp_path, caplog):
    record = {"id": "a", "arithmetic": "int8", "paragraphs": [{"start": 0, "end": 7, "text": "Crooks."}]}
    findings = pandas.DataFrame([dict.fromkeys(["id", "paragraph", "technique", "group", "score", "text"], "a")])
    findings.to_csv(tmp_path / "found.csv", index=False, encoding="utf-8-sig")
    findings.to_excel(tmp_path / "found.xlsx", index=False)
    findings.to_parquet(tmp_path / "found.parquet")
    (tmp_path / "found.jsonl.gz").write_bytes(gzip.compress(json.dumps(record).encode()))
    for name, content in {
        "found.json": json.dumps([record], indent=1),
        "json-lines.xlsx": json.dumps(record),
        "failed.jsonl": json.dumps({"id": "a", "error": "unreadable", "paragraphs": []}),
        "found.txt": "a.txt: 1 finding (model en)\n\nCrooks.\n",
        "found.html": "<!doctype html>\n<title>Persuasion techniques: a swaylens report</title>",
        "rates.csv": "group_by,group,technique,article_count\n",
        "sitemap.xml": "<urlset/>",
        "articles.jsonl": json.dumps({"id": "a", "text": "Crooks.", "error": None, "paragraphs": []}),
    }.items():
        (tmp_path / name).write_text(content)
    with caplog.at_level(logging.INFO, logger="swaylens"):
        assert find_inputs([str(tmp_path)]) == [tmp_path / "articles.jsonl"]
    assert "skipped 10 file(s) that swaylens wrote" in caplog.text


def test_linked_directories_are_read_once_and_broken_links_are_named(tmp_path, caplog):
    for directory in ("input/real", "outside"):
        (tmp_path / directory).mkdir(parents=True)
        (tmp_path / directory / "a.txt").write_text("Crooks.")
    links = {"alias": "real", "linked": "../outside", "linked-again": "../outside", "parent": "..", "broken": "none"}
    for name, target in links.items():
        (tmp_path / "input" / name).symlink_to(target)
    assert [path.parent.name for path in find_inputs([str(tmp_path / "input")])] == ["linked", "real"]
    assert all(f"{name}: skipped" in caplog.text for name in links if name != "linked")


def test_unreadable_directory_gets_an_error_document(tmp_path, monkeypatch):
    (private_directory := tmp_path / "private").mkdir()
    scan_directory = os.scandir

    def deny_private_directory(path):  # File modes do not restrict root.
        if Path(path) == private_directory:
            raise PermissionError(13, "Permission denied", str(path))
        return scan_directory(path)

    monkeypatch.setattr(os, "scandir", deny_private_directory)
    [document] = read_documents(find_inputs([str(tmp_path)]), continue_on_error=True)
    assert document.error_message.startswith(f"{private_directory}: ")
