"""The page, its figures and the spreadsheets."""

import io
import re
from base64 import b64decode

import pytest
from lxml import etree, html
from openpyxl import load_workbook

from swaylens.reports import build_report

MARKUP = '=1+1<script>"&\x07\ud800'


@pytest.fixture
def report(make_record):
    columns = {"outlet": MARKUP, "url": "javascript:void(0)"}
    records = [
        make_record(f"A vile <script plan & number {month}.", **columns, date=f"2026-0{month}-01") | {"title": MARKUP}
        for month in (1, 2, 4)
    ]
    return build_report(records, by=["outlet", "outlet,month"], reference=MARKUP, standardize="outlet")


def test_text_stays_text_in_the_page_and_its_figures(report):
    page = html.fromstring(report.to_html().encode())
    assert not page.xpath("//script | //a[starts-with(@href, 'javascript')]") and "=1+1<script>" in page.text_content()
    figures = [etree.fromstring(b64decode(url.partition(",")[2])) for url in page.xpath("//a[@download]/@href")]
    assert [figure.get("aria-label") for figure in figures[:3]] == ["Heat map", "Rates over time", "Rates by group"]
    assert "=1+1<script>" in "".join(figures[0].itertext()) and b"nan" not in b"".join(map(etree.tostring, figures))


def test_text_stays_text_in_the_spreadsheets(report):
    assert "\"'=1+1<script>" in report.to_csv().encode().decode()
    workbook = load_workbook(io.BytesIO(report.to_xlsx()))
    cell = workbook["rates"].cell(workbook["rates"].max_row, 2)
    assert cell.data_type == "s" and cell.value.startswith("=1+1")
    assert workbook["method"]["A2"].value.startswith("We used swaylens")


def test_examples_have_their_source_and_random_ones_follow_the_seed(make_article):
    records = [make_article(3, date="2026-01-05", url=f"https://example.org/{index}") for index in range(30)]
    for span in records[7]["paragraphs"][0]["techniques"][0]["spans"]:
        span["sentence_score"] = 0.99

    def list_sources(**options):
        return html.fromstring(build_report(records, **options).to_html()).xpath("//blockquote//a/@href")

    assert list_sources()[0] == "https://example.org/7"
    assert list_sources(examples="random") == list_sources(examples="random") != list_sources(examples="random", seed=1)
    assert re.search(
        r"It was a <mark>vile</mark> plan\.</p>\s*<cite>.*2026-01-05", build_report(records).to_html(), re.S
    )


@pytest.mark.parametrize("columns", [{"site": "Post"}, {"source": {"name": "Post"}}, {"outlet": " ", "site": "Post"}])
def test_citation_reads_the_outlet_and_date_from_their_usual_columns(make_article, columns):
    page = html.fromstring(build_report([make_article(1, **columns, pubDate="2026-01-05")]).to_html())
    citation = page.xpath("//cite")[0].text_content()
    assert "Post" in citation and "2026-01-05" in citation


def test_page_shows_the_largest_groups_and_the_table_all(make_article):
    report = build_report([make_article(1, outlet=index) for index in range(60)], by="outlet")
    assert "The 48 largest of 60 groups" in report.to_html() and len({row["group"] for row in report.rows}) == 61
