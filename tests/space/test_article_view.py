"""The article view, in headless Chromium."""

import csv
import io
import json

import openpyxl
import pyarrow.parquet
from helpers import ARTICLE
from playwright.sync_api import expect

import swaylens

HIGHLIGHTS = ["crooks", "disgraceful", "our great nation"]


def test_highlight_opens_its_panel_by_click_and_by_keyboard(workbench, service, tagger, monkeypatch):
    page, panel = workbench.page, workbench.panel
    for entry in service.get_detector(str(tagger)).config.scores.values():
        monkeypatch.setitem(entry, "label_source", "model")
    workbench.submit_text(ARTICLE)
    expect(workbench.highlights).to_have_text(HIGHLIGHTS)
    expect(page.locator(".text .line")).to_have_text([line for line in ARTICLE.split("\n") if line])
    expect(panel.locator("h2")).to_have_text("Name calling or labelling")
    expect(panel).to_contain_text("Sticks a label on a person")
    expect(panel).to_contain_text("Right when suggested100%")
    expect(panel).to_contain_text("Rests on model labels on real text")
    expect(panel.locator(".shap")).to_have_text("The crooks voted for a disgraceful bridge.")
    expect(panel.locator('.shap .raises[style="--intensity: 1"]')).to_have_text("crooks")
    expect(panel).to_be_in_viewport(ratio=1)

    workbench.select_highlight("disgraceful")
    expect(panel.locator('.shap .raises[style="--intensity: 1"]')).to_have_text("disgraceful")
    workbench.tags.nth(1).focus()
    page.keyboard.press("Tab")
    expect(panel.locator("h2")).to_have_text("Flag waving")
    for key in "apr":
        page.keyboard.press(key)
    workbench.expect_tags(
        "Name calling or labelling, not reviewed", "Loaded language, rejected", "Flag waving, accepted"
    )
    expect(workbench.tags.last).to_be_focused()

    page.locator(".facts").get_by_title("Genre").click()
    panel.get_by_label("Paragraph").select_option(index=2)
    expect(panel.locator(".shap")).to_have_text("Money for our great nation.")


def test_strictness_filters_without_inference_and_keeps_the_panel(workbench, tagger):
    page = workbench.page
    record = swaylens.load(tagger)(ARTICLE)
    record["threshold"] = 0.3
    record.pop("thresholds", None)
    scores = dict(zip(HIGHLIGHTS, (0.35, 0.55, 0.9), strict=True))
    for finding in (finding for paragraph in record["paragraphs"] for finding in paragraph["techniques"]):
        [span] = finding["spans"]
        finding["score"] = span["sentence_score"] = scores[ARTICLE[span["start"] : span["end"]]]
    workbench.upload_files({"findings.jsonl": [record]})
    workbench.article_names.get_by_role("link").click()
    explanation = workbench.panel.locator(".shap").element_handle()

    page.context.set_offline(True)
    for level, expected in {"Lenient": HIGHLIGHTS, "Strict": HIGHLIGHTS[1:], "Strictest": HIGHLIGHTS[2:]}.items():
        page.get_by_label(level, exact=True).check()
        expect(workbench.highlights).to_have_text(expected)
    expect(workbench.panel).to_contain_text("Hidden at this strictness")
    assert explanation.is_visible()

    page.context.set_offline(False)
    page.reload()
    expect(page.get_by_label("Strictest")).to_be_checked()
    [filtered_record] = workbench.download_rows("JSON Lines")
    assert [len(paragraph["techniques"]) for paragraph in filtered_record["paragraphs"]] == [0, 0, 1]
    assert filtered_record["threshold"] == 0.65
    workbench.click_button("Reset")
    expect(page.get_by_label("Standard", exact=True)).to_be_checked()
    expect(workbench.highlights).to_have_text(HIGHLIGHTS)


def test_downloads_equal_the_prediction_and_are_named_after_the_article(workbench, tagger):
    workbench.submit_text(ARTICLE)
    file_name, content = workbench.download_file("JSON Lines")
    assert file_name == "the-council-met-on-monday-findings.jsonl"
    record, expected = json.loads(content), swaylens.load(tagger)(ARTICLE)
    assert {name: record[name] for name in expected} == expected | {"id": expected["text_sha256"][:12]}
    rows = csv.DictReader(workbench.download_file("CSV")[1].decode("utf-8-sig").splitlines())
    assert {row["span"] for row in rows} >= set(HIGHLIGHTS)
    assert set(
        pyarrow.parquet.read_table(io.BytesIO(workbench.download_file("Parquet")[1]))["span"].to_pylist()
    ) >= set(HIGHLIGHTS)


def test_selected_words_become_a_finding_with_code_point_offsets(workbench):
    text = "😀 𝒜 The council met\non monday. 😀 The crooks voted."
    workbench.upload_files({"a.jsonl": [{"title": "🇵🇱 A new bridge", "text": text}]})
    workbench.article_names.get_by_role("link").click()
    expect(workbench.highlights.get_by_text("crooks", exact=True)).to_be_visible()
    workbench.add_finding("ouncil", "on mon", "Doubt")
    expect(workbench.panel).to_contain_text("Saved in this browser: added")
    workbench.panel.get_by_label("Relabel as").select_option("Slogans")
    expect(workbench.panel.locator("h2")).to_have_text("Slogans")
    workbench.add_finding(" new", "bridge", "Red_Herring")
    workbench.add_finding("voted", "voted", "Doubt")
    workbench.click_button("Remove")
    expect(workbench.highlights.get_by_text("voted")).to_have_count(0)

    assert workbench.download_file("Verdicts")[0] == "a-new-bridge-reviews.jsonl"
    [row] = workbench.download_rows("Verdicts")
    assert (row["text"], row["rejected_spans"]) == (text, [])
    assert [(span["label"], text[span["start"] : span["end"]]) for span in row["spans"]] == [
        ("Slogans", "council met\non monday")
    ]
    assert [row["title"][span["start"] : span["end"]] for span in row["title_spans"]] == ["new bridge"]


def test_outdated_results_are_marked_and_markup_stays_text(workbench, markup_checkpoint):
    page, markup = workbench.page, workbench.MARKUP
    workbench.submit_text(" \n")
    expect(page.get_by_role("alert")).to_contain_text("There is no text")
    workbench.submit_text("word " * 20_001)
    expect(page.get_by_role("alert")).to_contain_text("the limit here is 100,000 characters")

    workbench.submit_text("The crooks voted.")
    workbench.click_button("Edit text")
    expect(page.locator(".notices")).to_be_empty()
    page.get_by_label("Article text").fill(f"The crooks voted.\n\n{markup}")
    expect(page.locator(".notices")).to_contain_text("for the text before your edit")
    workbench.click_button("Find techniques")
    expect(page.locator(".text .line").last).to_have_text(markup)
    expect(page.locator(".notices")).to_be_empty()

    page.get_by_label("Model").select_option(markup_checkpoint)
    expect(page.locator(".notices")).to_contain_text("Out of date")
    workbench.click_button("Analyse again")
    expect(page.locator(".notices")).to_be_empty()
    expect(workbench.panel.locator("h2")).to_have_text(f"={markup}")
    assert page.locator("img[src=x]").count() == 0
    rows = csv.DictReader(workbench.download_file("CSV")[1].decode("utf-8-sig").splitlines())
    assert f"'={markup}" in [row["technique"] for row in rows]
    sheet = openpyxl.load_workbook(io.BytesIO(workbench.download_file("Excel")[1])).active
    assert {cell.data_type for row in sheet for cell in row if cell.value == f"={markup}"} == {"s"}
    assert b"<img" not in workbench.download_file("HTML")[1]


def test_phone_layout_and_right_to_left_text(workbench):
    page = workbench.page
    page.set_viewport_size({"width": 390, "height": 700})
    workbench.submit_text("مرحبا بالعالم، هذا نص قصير.\n\n" + "x" * 200 + ".\n\nThe crooks voted.")
    expect(page.locator(".text .line").first).to_have_css("direction", "rtl")
    expect(workbench.panel).to_be_hidden()
    workbench.select_highlight("crooks")
    expect(workbench.panel.get_by_role("button", name="Accept")).to_be_in_viewport()
    highlight_box = page.locator("mark.selected").first.bounding_box()
    assert 0 <= highlight_box["y"] < workbench.panel.bounding_box()["y"] - highlight_box["height"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
