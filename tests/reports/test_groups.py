"""Groups, filters, duplicates, dates and comparisons, against manually computed values."""

import pandas
import pytest

from swaylens.reports import build_report
from swaylens.reports.dates import map_dates_to_periods


def count_articles(report):
    return {row["group"]: row["article_count"] for row in report.rows if row["group_by"] != "all"}


@pytest.mark.parametrize(
    "date",
    [
        *("2026-03-04", "2026-03-04T23:30:00-05:00", "2026/3/4 10:00", "Wed, 04 Mar 2026 23:30:00 -0500", "04.03.2026"),
        *("20260304", "20260304T101500Z", "20260304101500", "46085", "46085.5", "1772625600", "1772625600000"),
        *("March 4, 2026", "4th March 2026, 9:15 pm", "04-Mar-26", "4 mars 2026", "4. März 2026", "4 marzo 2026"),
        *("4 de marzo de 2026", "4 marca 2026", "4 марта 2026 г.", "4 Μαρτίου 2026", "4 მარტი, 2026", "4 مارس 2026"),
    ],
)
def test_date_formats_give_the_same_day(date):
    assert map_dates_to_periods([date], "day") == {date: "2026-03-04"}


@pytest.mark.parametrize(
    "date", ["03/04/2026", "2026", "soon", "n/a", "yesterday", "March 26", "4 March", "2026-02-30", "7", "0001-01-01"]
)
def test_unreadable_or_ambiguous_date_has_no_month(date):
    assert map_dates_to_periods([date], "month") == {}


def test_other_dates_of_the_column_decide_the_order_of_day_and_month():
    assert map_dates_to_periods(["03/04/2026", "03/25/2026"], "month")["03/04/2026"] == "2026-03"
    assert map_dates_to_periods(["03/04/2026", "25/04/2026"], "month")["03/04/2026"] == "2026-04"
    assert len(map_dates_to_periods(["03/04/2026", "25/04/2026", "04/25/2026"], "month")) == 2
    assert map_dates_to_periods(["March 2026"], "month") and not map_dates_to_periods(["March 2026"], "day")


def test_spellings_are_merged_and_unreadable_dates_are_counted(make_record):
    dates = ["Fri 13/02/2026", "Wed 04/02/2026", "04. 02. 2026", "n/a", "4 février 2026", "46057"]
    outlets = ["Courier", "courier ", *["Herald"] * 4]
    records = [make_record("A vile scheme.", outlet=o, date=date) for o, date in zip(outlets, dates, strict=True)]
    report = build_report(records, by=["outlet", "date:month"])
    assert count_articles(report) == {"Courier": 2, "Herald": 4, "2026-02": 5, "(none)": 1}
    assert any("1 article with an unreadable" in notice and "n/a" in notice for notice in report.notices)


def test_crossed_nested_and_filtered_groups(make_article):
    records = [make_article(1, source={"name": name}, date=f"2026-0{month}-01") for name in "abc" for month in (1, 2)]
    report = build_report(records, by="source.name,month", where=["source.name=A", "source.name=c"])
    assert list(count_articles(report)) == ["a, 2026-01", "a, 2026-02", "c, 2026-01", "c, 2026-02"]
    assert count_articles(build_report(records, by="source.name", where={"month": "2026-02", "source.name": "b"})) == {
        "b": 1
    }


def test_repeated_text_counts_once_in_each_group(make_article, make_record, get_row):
    records = [make_article(count, outlet="a") for count in (1, 2, 6)]
    text = records[0]["paragraphs"][0]["text"]
    copies = [*records, make_record(text.replace(" ", "\r\n", 2), outlet="a"), make_record(text, outlet="b")]
    report = build_report(records + copies, by="outlet")
    assert get_row(report, "a") == get_row(build_report(records, by="outlet"), "a") | {"duplicate_count": 4}
    assert (get_row(report, "b")["article_count"], get_row(report)["article_count"]) == (1, 3)


def test_empty_documents_are_excluded_and_warnings_are_counted(make_article, make_record, get_row):
    teaser = make_article(1) | {"warning": "the text is a teaser"}
    report = build_report([teaser, make_record(" "), make_record("今天天气很好。"), {"id": "x", "error": "unreadable"}])
    assert (get_row(report)["article_count"], get_row(report)["word_count"]) == (2, 56)
    assert report.notices == [
        "Left out: 1 document that had no words, 1 document that could not be scored.",
        "1 article with a warning: the text is a teaser.",
    ]


def test_zero_count_has_the_poisson_upper_bound(make_article, get_row):
    row = get_row(build_report([make_article(0), make_article(0)]), technique="Straw_Man")
    assert (row["ci_lower"], row["ci_upper"]) == (0, pytest.approx(1000 * 3.689 / 100, abs=0.01))


def test_standardizing_removes_a_difference_that_is_due_to_the_mix(make_article, get_row):
    mix = {("a", "opinion"): 8, ("a", "news"): 2, ("b", "opinion"): 2, ("b", "news"): 8, ("c", "news"): 5}
    records = [
        make_article(6 if genre == "opinion" else 1, outlet=outlet, genre=genre)
        for (outlet, genre), count in mix.items()
        for _ in range(count)
    ]
    report = build_report(records, by="outlet", standardize="genre", reference="B")
    row = get_row(report, "a")
    assert (row["findings_per_1000_words"], row["standardized_rate"]) == (100, 0.4 * 120 + 0.6 * 20)
    assert 1 < row["rate_ratio_ci_lower"] < row["rate_ratio"] == 2.5 < row["rate_ratio_ci_upper"]
    assert row["standardized_rate_ratio_ci_lower"] < row["standardized_rate_ratio"] == 1
    assert get_row(report, "c")["standardized_rate"] is None and "No standardized rate for c" in report.notices[0]


def test_clusters_widen_the_interval_when_outlets_differ(make_article, get_row):
    records = [make_article(count, outlet=count) for count in (0, 1, 2, 8, 9) for _ in range(10)]
    by_article, by_outlet = (get_row(build_report(records, cluster=cluster)) for cluster in (None, "outlet"))
    assert by_outlet["ci_upper"] - by_outlet["ci_lower"] > 3 * (by_article["ci_upper"] - by_article["ci_lower"])


def test_dataframe_columns_can_be_grouped_by(make_article):
    frame = pandas.DataFrame([make_article(1), make_article(2) | {"title": "Two"}, make_article(3)])
    table = build_report(frame.assign(wave=[1, 2, None]), by="wave").to_dataframe()
    rates = table.query("group_by == 'wave' and technique == 'all'").set_index("group").findings_per_1000_words
    assert rates.to_dict() == {"1": 20, "2": 40, "(none)": 60}
