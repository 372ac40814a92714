"""Formatted documents and web pages. pandoc and LibreOffice wrote the `formatted.*` and PDF fixtures."""

import io
import socket
import tempfile
from pathlib import Path

import docx
import pypdfium2
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from swaylens import SwaylensError
from swaylens.formats.readers import TEASER_WARNING, read_stream_documents

FIXTURE_DIRECTORY = Path(__file__).with_name("fixtures")
STORY = (FIXTURE_DIRECTORY / "story.txt").read_text().strip()
PARAGRAPHS = STORY.split("\n\n")
QUOTATION = "These greedy crooks have betrayed our town."
ARABIC = "قرر مجلس المدينة إغلاق المكتبة العامة في شهر يونيو"


@pytest.fixture(autouse=True)
def forbid_temporary_files_and_network(monkeypatch):
    monkeypatch.setattr(tempfile, "gettempdir", lambda: pytest.fail("a reader used the temporary directory"))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("a reader used the network"))


def read_content(name, content=None):
    content = (FIXTURE_DIRECTORY / name).read_bytes() if content is None else content
    return list(read_stream_documents(io.BytesIO(content.encode() if isinstance(content, str) else content), name))


def save_to_bytes(document):
    document.save(output := io.BytesIO())
    return output.getvalue()


def make_word(paragraphs):
    document = docx.Document()
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    return save_to_bytes(document)


def make_rtf(paragraphs):
    return "{\\rtf1\\ansi " + "\\par\n".join(paragraphs) + "}"


def format_html(paragraphs):
    return "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)


@pytest.mark.parametrize("name", ["story.md", "story.rtf", "story-split-by-advert.html"])
def test_formatted_story_equals_the_plain_text(name):
    assert [document.text for document in read_content(name)] == [STORY]


@pytest.mark.parametrize("name", ["formatted.md", "formatted.docx", "formatted.rtf"])
def test_title_and_quotation_are_marked_and_code_links_and_tables_are_omitted(name):
    [document] = read_content(name)
    assert document.title == "Library to close"
    expected_paragraphs = [*PARAGRAPHS, f"> {QUOTATION}", "Zażółć gęślą jaźń. Это позор.", f"{ARABIC}."]
    assert document.text.replace("• ", "").split("\n\n") == [*expected_paragraphs, "First item", "Second item"]


def test_markdown_front_matter_gives_title_and_date():
    [document] = read_content("a.md", '---\ntitle: "Pier"\ndate: 2026-03-02\n---\n> One\n> two  \n> three\n')
    assert (document.title, document.columns, document.text) == ("Pier", {"date": "2026-03-02"}, "> One two\n> three")


def test_word_reader_accepts_tracked_changes_and_reads_layout_tables():
    source = docx.Document()
    source.sections[0].header.add_paragraph("The Eastmoor Post")
    paragraph = source.add_paragraph("A ")
    for tag, text in (("del", "fine"), ("ins", "vile")):
        paragraph._p.append(parse_xml(f"<w:{tag} {nsdecls('w')}><w:r><w:t>{text}</w:t></w:r></w:{tag}>"))
    source.add_paragraph("One\ntwo", style="Intense Quote")
    source.add_table(1, 1).cell(0, 0).text = QUOTATION
    assert read_content("a.docx", save_to_bytes(source))[0].text == f"A vile\n\n> One\n> two\n\n{QUOTATION}"


def test_rtf_reader_decodes_raw_bytes_with_the_declared_code_page():
    assert read_content("a.rtf", "{\\rtf1\\ansi\\ansicpg1251 Это позор.}".encode("cp1251"))[0].text == "Это позор."


def test_pdf_paragraphs_continue_across_columns_and_pages_without_heads_or_hyphens():
    [document] = read_content("story-two-columns.pdf")
    assert (document.text.split("\n\n"), document.warning) == (PARAGRAPHS * 14, None)


def test_pdf_reader_omits_figures_and_keeps_arabic_in_logical_order():
    [document] = read_content("formatted.pdf")
    assert document.text.startswith(f"Library to close\n\n{STORY}\n\n{QUOTATION}")
    assert ARABIC in document.text
    assert "12,000" not in document.text


def test_scanned_pdf_is_rejected_and_a_partly_scanned_one_has_a_warning():
    def append_scanned_page(pdf):
        page, image = pdf.new_page(595, 842), pypdfium2.PdfImage.new(pdf)
        image.set_bitmap(pypdfium2.PdfBitmap.new_native(8, 8, pypdfium2.raw.FPDFBitmap_Gray))
        page.insert_obj(image)
        page.gen_content()
        return save_to_bytes(pdf)

    with pytest.raises(SwaylensError, match="may be a scan; run OCR"):
        read_content("a.pdf", append_scanned_page(pypdfium2.PdfDocument.new()))
    [document] = read_content("a.pdf", append_scanned_page(pypdfium2.PdfDocument(FIXTURE_DIRECTORY / "formatted.pdf")))
    assert "images without text" in document.warning


def test_subtitle_cues_are_joined_without_metadata_or_scrolling_repeats():
    assert read_content("story.srt")[0].text == " ".join(PARAGRAPHS)
    captions = (
        "WEBVTT\nKind: captions\n\nintro\n00:01.000 --> 00:02.000 align:start\n"
        "<v Jo>Crooks<00:00:01.200><c> &amp;</c><00:00:01.500><c> fools</c>\n\nNOTE check\nthis\n\n"
        "cue-2\n00:02.000 --> 00:03.000\nCrooks &amp; fools\n<i>rule</i> us.\n"
    )
    assert read_content("a.vtt", captions)[0].text == "Crooks & fools rule us."


EXPORT_LAYOUTS = {
    "nexis": "{title}|Eastmoor Post|March 2, 2026 Monday|Copyright 2026 Eastmoor|Section: NEWS|Length: 50 words|Body"
    "|{body}|Load-Date: March 3, 2026|End of Document",
    "lexisnexis": "{number} of 2 DOCUMENTS|Eastmoor Post|March 2, 2026 Monday|{title}|BYLINE: Staff|LENGTH: 50 words"
    "|{body}|LOAD-DATE: March 3, 2026|LANGUAGE: ENGLISH",
    "factiva": "News|{title}|By a member of the editorial staff|50 words|2 March 2026|08:00|Eastmoor Post|EASTP|English"
    "|(c) 2026 Eastmoor|{body}|Document EASTP00020260302em320000{number}",
    "proquest": "Document {number} of 2|{title}|Author: Staff|Abstract: None.|Full text: {body}|Subject: Libraries"
    "|Publication title: Eastmoor Post; Eastmoor|Publication date: Mar 2, 2026|ProQuest document ID: 7|" + "_" * 60,
}


@pytest.mark.parametrize("layout", EXPORT_LAYOUTS)
@pytest.mark.parametrize(("name", "make_file"), [("a.docx", make_word), ("a.rtf", make_rtf)])
def test_news_archive_export_gives_one_document_per_article(layout, name, make_file):
    articles = [("Library to close", PARAGRAPHS[:2]), ("Books to move", PARAGRAPHS[2:])]
    paragraphs = ["Results"]
    for number, (title, body) in enumerate(articles, 1):
        paragraphs += EXPORT_LAYOUTS[layout].format(number=number, title=title, body="|".join(body)).split("|")
    documents = read_content(name, make_file(paragraphs))
    assert [(document.title, document.text.split("\n\n")) for document in documents] == articles
    assert [document.columns for document in documents] == [{"date": "2026-03-02", "source": "Eastmoor Post"}] * 2


def test_export_in_an_unknown_layout_reports_that_it_holds_several_articles():
    with pytest.raises(SwaylensError, match="holds several articles"):
        read_content("a.rtf", make_rtf(["Title", "50 words", QUOTATION] * 2))
    documents = read_content("a.rtf", make_rtf([QUOTATION, "End of Document"] * 2))
    assert ["holds 2 articles" in document.error_message for document in documents] == [True, True]


@pytest.mark.parametrize(
    "template",
    [
        "<div class='article-body'>{}</div><div class='ad'>Advertisement</div><div class='article-body more'>{}</div>",
        "<div><div itemprop='articleBody'>{}</div></div><div><div itemprop='articleBody'>{}</div></div>",
        "<div class='entry-content'>{}</div><div class='paywall'><div class='entry-content'>{}</div></div>",
    ],
)
def test_split_page_gives_the_whole_article_and_its_metadata(template):
    head = (
        "<title>Library</title><meta property='og:site_name' content='Eastmoor Post'>"
        "<meta property='article:published_time' content='2026-03-02T08:00:00Z'>"
    )
    body = template.format(format_html(PARAGRAPHS[:2]), format_html(PARAGRAPHS[2:]))
    body += "<div class='article-body-author'><p>Jo writes about the council for this newspaper.</p></div>"
    comments = template.format(format_html([QUOTATION]), "")
    [document] = read_content(
        "a.html", f"<html><head>{head}</head><body><main>{body}<div id='comments'>{comments}</div></main></body></html>"
    )
    assert (document.title, document.text) == ("Library", STORY)
    assert document.columns == {"date": "2026-03-02", "site": "Eastmoor Post"}


def test_html_block_quotation_is_prefixed_and_an_inline_one_gets_quotation_marks():
    [document] = read_content("blockquote.html")
    assert document.title == "Pier closes"
    assert [line[:14] for line in document.text.splitlines() if line.startswith(">")] == ["> These greedy"]
    body = f"{format_html(PARAGRAPHS)}<p>He said <q>never</q> twice.</p><ul><li>{QUOTATION}</li></ul>"
    [document] = read_content("a.html", f"<html><body><article>{body}</article></body></html>")
    assert document.text == f"{STORY}\n\nHe said “never” twice.\n\n{QUOTATION}"


def test_declared_encoding_has_precedence_over_detection_but_not_over_valid_utf8():
    assert "Świętej" in read_content("polish-iso-8859-2.html")[0].text
    page = f"<html><head><meta charset='koi8-r'></head><body><article><p>Это позор. {PARAGRAPHS[0]}</p></article>"
    for encoding in ("koi8-r", "utf-8", "utf-16"):
        assert read_content("a.html", page.encode(encoding))[0].text.startswith("Это позор.")


@pytest.mark.parametrize("encoding", ["cp1250", "iso8859-2"])
def test_polish_code_pages_are_distinguished(encoding):
    text = "Ta haniebna decyzja źle służy mieszkańcom, którzy są oburzeni i żądają wyjaśnień."
    assert read_content("a.txt", text.encode(encoding))[0].text == text


def test_arabic_code_page_is_detected():
    assert read_content("arabic-cp1256.txt")[0].text.startswith(ARABIC)


def test_rss_gives_one_document_per_item():
    documents = read_content("feed.xml")
    assert [(document.title, document.warning) for document in documents] == [
        (f"Pier story {index}", None) for index in range(4)
    ]
    assert documents[2].text == "The mayor’s office said the work will cost two million pounds & employ forty people."
    assert documents[0].columns == {"date": "2026-03-02T08:00:00Z", "site": "Eastmoor Post"}


def test_atom_prefers_content_to_summary_and_marks_teasers():
    entries = [
        f"<summary>Short</summary><content type='html'><![CDATA[<blockquote>{QUOTATION}</blockquote>]]></content>",
        "<summary>Это позор [&#8230;]</summary>",
        "<link href='https://example.org/a'/><summary>The pier closes.</summary>",
    ]
    feed = "<?xml version='1.0' encoding='koi8-r'?><feed xmlns='http://www.w3.org/2005/Atom'>"
    feed += "".join(f"<entry>{entry}</entry>" for entry in entries)
    assert [
        (document.text, document.warning) for document in read_content("a.atom", f"{feed}</feed>".encode("koi8-r"))
    ] == [
        (f"> {QUOTATION}", None),
        ("Это позор […]", TEASER_WARNING),
        ("The pier closes.", TEASER_WARNING),
    ]
    with pytest.raises(SwaylensError, match="truncated"):
        read_content("a.atom", feed)


def test_warc_gives_one_document_per_web_page():
    documents = read_content("crawl.warc.gz")
    assert [(document.title, document.columns["url"]) for document in documents] == [
        ("Pier closes", "https://example.org/a")
    ] * 2
    assert documents[0].text.startswith("The Eastmoor council")


def test_warc_uses_the_http_charset_skips_other_responses_and_reports_truncation():
    def make_record(status, content_type):
        page = f"<html><body><article><p>Это позор. {PARAGRAPHS[0]}</p></article></body></html>"
        response = f"HTTP/1.1 {status}\r\nContent-Type: {content_type}\r\n\r\n{page}"
        headers = f"WARC-Type: response\r\nWARC-Target-URI: https://example.org/\r\nContent-Length: {len(response)}"
        return f"WARC/1.0\r\n{headers}\r\n\r\n{response}\r\n\r\n".encode("koi8-r")

    record = make_record("200 OK", "text/html; charset=koi8-r")
    content = make_record("404 Not Found", "text/html") + make_record("200 OK", "text/css") + record + record[:-50]
    document, truncated_document = read_content("a.warc", content)
    assert document.text == f"Это позор. {PARAGRAPHS[0]}"
    assert "response 4: the response is truncated" in truncated_document.error_message


@pytest.mark.parametrize(
    ("name", "expected_message"),
    [
        ("a.docx", "not a readable Word document"),
        ("a.pdf", "not a readable PDF"),
        ("a.rtf", "not an RTF file"),
        ("a.srt", "no subtitles"),
        ("a.xml", "not an RSS or Atom feed"),
        ("a.warc", "not a readable WARC file"),
        ("a.zip", "not a readable ZIP archive"),
        *((f"a.txt.{extension}", "corrupt or truncated") for extension in ("gz", "bz2", "xz")),
    ],
)
def test_wrong_content_gives_a_one_line_error(name, expected_message):
    with pytest.raises(SwaylensError, match=rf"^{name}: .*{expected_message}.*\Z"):
        read_content(name, STORY)
