"""Each way of losing a review decision, in headless Chromium."""

from urllib.parse import urlsplit
from zipfile import ZipFile

from gradio.context import Context
from helpers import ARTICLE, ROOT
from playwright.sync_api import expect

from swaylens.space.server import serve

UNDECIDED_TAG = "Flag waving, not reviewed"
DECIDED_TAGS = ("Name calling or labelling, accepted", "Loaded language, rejected", UNDECIDED_TAG)


def review_article(workbench):
    workbench.decide_finding("crooks", "Accept")
    workbench.decide_finding("disgraceful", "Reject")


def test_decisions_survive_reload_back_other_articles_and_another_model(workbench, markup_checkpoint):
    page = workbench.page
    workbench.submit_text(ARTICLE)
    review_article(workbench)
    page.reload()
    workbench.expect_tags(*DECIDED_TAGS)
    page.goto("about:blank")
    page.go_back()
    workbench.expect_tags(*DECIDED_TAGS)

    for index in range(4):
        workbench.submit_text(f"The clowns voted for money.{' The council met.' * index}")
        workbench.decide_finding("clowns", "Reject")
    for _ in range(8):
        page.go_back()
    workbench.expect_tags(*DECIDED_TAGS)
    page.get_by_label("Model").select_option(markup_checkpoint)
    workbench.click_button("Analyse again")
    expect(page.locator(".notices")).to_be_empty()
    rows = workbench.download_rows("Download all verdicts")
    assert sorted((len(row["spans"]), len(row["rejected_spans"])) for row in rows) == [(0, 1)] * 4 + [(1, 1)]


def test_decisions_survive_a_dropped_connection_and_a_restarted_server(open_workbench, service, monkeypatch):
    def start_server(port=None):
        monkeypatch.setattr(Context, "id", 0)  # Gradio numbers its components from 0 in each new process.
        return serve(service, port=port)

    server = start_server()
    try:
        workbench = open_workbench(server.local_url)
        page = workbench.page
        workbench.submit_text(ARTICLE)
        page.context.set_offline(True)
        workbench.decide_finding("crooks", "Accept")
        server.close()
        page.context.set_offline(False)
        workbench.decide_finding("disgraceful", "Reject")
        expect(workbench.panel).to_contain_text("The server did not answer")
        workbench.click_button("Download all verdicts")
        expect(page.get_by_role("alert")).to_contain_text("verdicts are safe")

        server = start_server(urlsplit(page.url).port)
        workbench.click_button("Retry")
        expect(workbench.panel.locator(".shap")).to_be_visible()
        page.reload()
        workbench.expect_tags(*DECIDED_TAGS)
    finally:
        server.close()


def test_two_tabs_keep_each_others_decisions(workbench, open_workbench, server_url):
    other_tab = open_workbench(server_url)
    for tab in (workbench, other_tab):
        tab.submit_text(ARTICLE)
    workbench.decide_finding("crooks", "Accept")
    other_tab.decide_finding("disgraceful", "Reject")
    for tab in (workbench, other_tab):
        tab.expect_tags(*DECIDED_TAGS)


def test_forget_everything_clears_the_storage_and_a_reviews_file_restores_it(workbench, tagger):
    page = workbench.page
    workbench.submit_text(ARTICLE)
    review_article(workbench)
    workbench.select_highlight("our great nation")
    workbench.panel.get_by_label("Relabel as").select_option("Slogans")
    expect(workbench.panel.locator("h2")).to_have_text("Slogans")
    workbench.add_finding("council", "met", "Doubt")
    page.get_by_label("Fully read").check()
    [row] = rows = workbench.download_rows("Download all verdicts")
    assert (row["text"], row["model"], row["fully_read"]) == (ARTICLE, str(tagger), True)
    assert row["rejected_labels"] == [[], ["Loaded_Language"], ["Flag_Waving"]]

    workbench.forget_everything()
    assert "crooks" not in str(page.context.storage_state(indexed_db=True))
    workbench.upload_files({"reviews.jsonl": rows})
    workbench.expect_tags("Casting doubt, added", *DECIDED_TAGS[:2], "Slogans, relabelled from Flag waving")
    expect(page.get_by_label("Fully read")).to_be_checked()
    assert workbench.download_rows("Download all verdicts") == rows

    workbench.select_highlight("crooks")
    workbench.click_button("Accept")  # Withdraws the decision.
    expect(page.get_by_label("Fully read")).not_to_be_checked()
    expect(page.get_by_label("Fully read")).to_be_disabled()


def test_released_reviews_file_opens_whole(workbench):
    with ZipFile(ROOT / "tests/train/released-0.1.0.zip") as archive:
        workbench.upload_files({"reviews.jsonl": archive.read("reviews.jsonl")})
    workbench.expect_tags(*DECIDED_TAGS)
    [row] = workbench.download_rows("Download all verdicts")
    assert row["spans"] == [{"label": "Name_Calling-Labeling", "start": 32, "end": 38}]
    assert row["rejected_labels"] == [[], ["Loaded_Language"], []]
    workbench.decide_finding("disgraceful", "Accept")
    assert workbench.download_rows("Download all verdicts")[0]["rejected_labels"] == [[], [], []]
