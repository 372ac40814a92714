"""The corpus and report views, in headless Chromium."""

import csv
import gzip
import io
import json
from threading import Event

import openpyxl
import pyarrow.parquet
import pytest
from helpers import ROOT, write_rows
from playwright.sync_api import expect

import swaylens
from swaylens.formats.readers import INPUT_FORMATS, read_stream_documents
from swaylens.formats.readers.registry import get_input_format
from swaylens.remote.detector import compute_text_hash
from swaylens.reports import build_report, draw_sample
from swaylens.space.uploads import MAX_ARTICLE_COUNT, MAX_UPLOAD_BYTES

NEUTRAL_SENTENCE = "The council met on monday. "
ROWS = [
    {"title": "Bridge", "outlet": "Post", "date": "13/01/2026", "text": NEUTRAL_SENTENCE * 3},
    {"title": "Money", "outlet": "Herald", "date": "02/03/2026", "text": "The crooks voted for a disgraceful bridge."},
    {"title": "River", "outlet": "Post", "date": "04/02/2026", "text": f"{NEUTRAL_SENTENCE * 2}The clowns voted."},
]


def build_corpus_rows(row_count):
    return [
        {
            "id": f"article-{index}",
            "outlet": ("Post", "Herald")[index % 2],
            "text": NEUTRAL_SENTENCE * (1 + index % 12) + "The crooks voted for money. " * (1 + index // 12 % 3),
        }
        for index in range(row_count)
    ]


def test_table_ranks_sorts_filters_and_lists_unreadable_input(workbench):
    page, names = workbench.page, workbench.article_names
    workbench.upload_files({"news.jsonl": [*ROWS, {"body": "No text."}], "image.txt": b"\x89PNG" + bytes(range(256))})
    expect(names).to_have_text(["Money", "River", "Bridge"])
    expect(page.locator(".read-errors li")).to_contain_text(["news.jsonl, line 4", "image.txt"])
    expect(page.locator("tbody tr").first).to_contain_text("Herald2026-03-02")
    assert set(page.locator("td.genre").all_inner_texts()) <= {"opinion", "reporting", "satire"}
    workbench.click_button("Date")
    expect(names).to_have_text(["Bridge", "River", "Money"])
    page.get_by_label("Technique", exact=True).select_option("Name_Calling-Labeling")
    expect(names).to_have_text(["River", "Money"])
    page.get_by_label("Search").fill("herald")
    names.get_by_role("link", name="Money").click()
    workbench.decide_finding("crooks", "Accept")
    page.go_back()
    expect(page.locator("td.review")).to_have_text(["Started"])
    assert [record["title"] for record in workbench.download_rows("JSON Lines")] == ["Bridge", "Money", "River"]

    workbench.upload_files({"news.jsonl": ROWS})  # The same articles again.
    expect(page.get_by_role("navigation")).to_contain_text("Corpus3")
    workbench.click_button("Clear corpus")
    expect(page.get_by_text("Screen many articles")).to_be_visible()
    assert [row["id"] for row in workbench.download_rows("Download all verdicts")] == ["news.jsonl:2"]


def test_every_input_format_gives_the_texts_of_the_command_line(workbench):
    file_names = """story.txt story.md story.rtf story.srt formatted.docx formatted.pdf polish-iso-8859-2.html feed.xml
        crawl.warc.gz stories.csv.zip newsapi.json leading-quote.tsv""".split()  # noqa: SIM905
    contents = {name: (ROOT / "tests/formats/fixtures" / name).read_bytes() for name in file_names}
    workbook = openpyxl.Workbook()
    workbook.active.append(["text"])
    workbook.active.append(["The crooks met in a workbook."])
    workbook.save(workbook_file := io.BytesIO())
    pyarrow.parquet.write_table(pyarrow.table({"text": ["The crooks met in a table."]}), parquet_file := io.BytesIO())
    contents |= {
        "news.csv": "text;outlet\nThe café’s crooks met.;Post".encode("utf-16"),
        "news.xlsx": workbook_file.getvalue(),
        "news.parquet": parquet_file.getvalue(),
        "news.jsonl.gz": gzip.compress(json.dumps(ROWS[0]).encode()),
    }
    assert set(map(get_input_format, contents)) == set(INPUT_FORMATS.values())
    expected_hashes = [
        compute_text_hash(document.text)
        for name, content in contents.items()
        for document in read_stream_documents(io.BytesIO(content), name)
        if document.text.strip()
    ]
    workbench.upload_files(contents)
    assert [record["text_sha256"] for record in workbench.download_rows("JSON Lines")] == expected_hashes


def test_text_column_option_reads_a_table_that_was_refused(workbench):
    contents = {"news.csv": b"body\nThe crooks voted."}
    workbench.upload_files(contents)
    expect(workbench.page.locator(".read-errors li")).to_contain_text('set “Text column” to one of "body"')
    workbench.page.get_by_text("Options for reading files").click()
    workbench.page.get_by_label("Text column").fill("body")
    workbench.upload_files(contents)
    expect(workbench.article_names).to_have_text(["The crooks voted."])
    expect(workbench.page.locator(".read-errors")).to_be_hidden()


def test_scoring_stops_and_resumes_after_a_reload(workbench, service, monkeypatch):
    page, may_continue = workbench.page, Event()
    predict_all_levels = service.predict_all_levels
    monkeypatch.setattr(
        service, "predict_all_levels", lambda *arguments: may_continue.wait(30) and predict_all_levels(*arguments)
    )
    workbench.upload_files({"news.jsonl": build_corpus_rows(20)}, wait=False)
    expect(page.locator(".progress")).to_contain_text("Scored 0 of 20")
    workbench.click_button("Stop")
    may_continue.set()
    expect(page.locator(".progress")).to_contain_text("Stopped. Scored 8 of 20")
    page.reload()
    workbench.open_view("Report")
    expect(page.get_by_text("Incomplete: 12 articles not scored yet")).to_be_visible()
    workbench.open_view("Corpus")
    workbench.click_button("Resume")
    expect(workbench.article_names).to_have_count(20)


def test_findings_file_of_500_articles_opens_and_the_limits_hold(workbench, tagger, tmp_path):
    page, markup = workbench.page, workbench.MARKUP
    record = swaylens.load(tagger)({"text": "The crooks voted.", "title": markup, "outlet": markup})
    records = [record | {"id": str(index), "revision": "another"} for index in range(MAX_ARTICLE_COUNT + 1)]
    (tmp_path / "large.txt").write_bytes(bytes(MAX_UPLOAD_BYTES + 1))
    paths = [write_rows(tmp_path / "many.jsonl", records), tmp_path / "large.txt"]
    page.locator(".upload:visible input").set_input_files(paths)
    expect(page.locator(".read-errors li")).to_contain_text(["limit of 500 articles", "limit of 32 MB"])
    expect(workbench.article_names).to_have_count(0)
    workbench.upload_files({"findings.jsonl": records[1:], "one-more.txt": b"The council met."})
    expect(page.get_by_role("heading", name=f"{MAX_ARTICLE_COUNT} articles")).to_be_visible()
    workbench.click_button("Show more")
    expect(workbench.article_names).to_have_count(150)
    expect(page.locator(".read-errors li")).to_contain_text(["one-more.txt: the corpus would exceed the limit"])
    expect(page.locator("td.outlet").first).to_have_text(markup)

    workbench.article_names.first.get_by_text(markup).click()
    expect(page.locator(".notices")).to_contain_text("that this server does not have")
    expect(workbench.panel).to_contain_text("cannot explain it")
    workbench.open_view("Report")
    expect(page.frame_locator("iframe").get_by_text(markup).first).to_be_visible()
    assert not any(frame.locator("img[src=x]").count() for frame in page.frames)


def test_released_findings_without_spans_are_reviewed_by_line(workbench):
    techniques = [{"label": label, "score": 0.6, "spans": []} for label in ("Doubt", "Slogans")]
    paragraph = {"start": 0, "end": 17, "text": "The crooks voted.", "line": 1, "techniques": techniques}
    record = {"id": "a", "language": "en", "model": "en", "threshold": 0.5, "text_sha256": "0"}
    workbench.upload_files({"findings.json": json.dumps([record | {"paragraphs": [paragraph]}]).encode()})
    workbench.article_names.get_by_role("link").click()
    for button_name in ("Reject", "Accept", "Next finding", "Reject"):
        workbench.click_button(button_name)
    workbench.expect_tags("Casting doubt, accepted", "Slogans, rejected")
    [row] = workbench.download_rows("Verdicts")
    assert (row.get("spans"), row["paragraph_labels"], row["rejected_labels"]) == (None, [["Doubt"]], [["Slogans"]])


def test_validation_loop_gives_the_corrected_rate_of_the_python_api(workbench, tagger, tmp_path, cli):
    page, rows = workbench.page, build_corpus_rows(24)
    records = swaylens.load(tagger)(rows)
    workbench.upload_files({"news.jsonl": rows})
    page.get_by_role("link", name="See the report").click()
    expect(page.frame_locator("iframe").locator("body")).to_contain_text("Herald")
    page.get_by_label("Compare with").select_option("Post")
    page.get_by_role("spinbutton", name="Articles").fill("7")
    workbench.click_button("Draw the sample")
    page.get_by_role("link", name="Read the next article").click()
    for index in range(6):
        expect(page.locator(".review-status")).to_contain_text(f"{index} of 7 read")
        expect(page.get_by_label("Fully read")).to_be_disabled()
        workbench.click_button("Reject the rest" if index % 2 else "Accept the rest")
        page.get_by_label("Fully read").check()
        page.get_by_role("link", name="Next in the sample").click()
    workbench.click_button("Accept the rest")  # The seventh is reviewed, but not marked as fully read.
    workbench.open_view("Report")

    validation = workbench.download_rows("Download the labels")
    assert [row["id"] for row in validation] == [record["id"] for record in draw_sample(records, 7, by="outlet")[:6]]
    assert [bool(row["spans"]) for row in validation] == [True, False] * 3
    expected_row = build_report(records, by="outlet", reference="Post", validation=validation).rows[0]
    assert expected_row["corrected_rate"] < expected_row["findings_per_1000_words"]
    expect(page.locator(".corrected-rate")).to_contain_text(f"Corrected rate: {expected_row['corrected_rate']:.1f}")
    table = list(csv.DictReader(workbench.download_file("Rates as CSV")[1].decode("utf-8-sig").splitlines()))
    assert float(table[0]["corrected_rate"]) == pytest.approx(expected_row["corrected_rate"])
    assert "rate_ratio" in table[0]
    assert "rates" in openpyxl.load_workbook(io.BytesIO(workbench.download_file("Rates as Excel")[1]))
    assert b"Herald" in workbench.download_file("Report")[1]
    assert cli("evaluate", write_rows(tmp_path / "validation.jsonl", validation), "--model", tagger).status == 0

    page.get_by_label("Apply my verdicts").check()
    expect(page.frame_locator("iframe").locator("body")).to_contain_text("review")
    reviews = workbench.download_rows("Download all verdicts")
    table = list(csv.DictReader(workbench.download_file("Rates as CSV")[1].decode("utf-8-sig").splitlines()))
    reviewed_count = build_report(records, reviews=reviews).rows[0]["finding_count"]
    assert int(table[0]["finding_count"]) == reviewed_count < expected_row["finding_count"]

    workbench.upload_files({"more.jsonl": ROWS})
    workbench.open_view("Report")
    expect(page.get_by_text("The corpus has changed since the sample was drawn")).to_be_visible()
    expect(page.locator(".corrected-rate")).to_be_hidden()
