"""Validation samples, corrected rates and reviews."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from swaylens import SwaylensError
from swaylens.reports import build_report, draw_sample
from swaylens.reports.correction import ValidationSample
from swaylens.reports.intervals import combine_strata, estimate_rate, estimate_ratio
from swaylens.reports.sampling import draw_stratified_indices

TEXT = "A vile plan. A vile, vile man.\r\n\r\nThe council met. Can it be\r\ntrusted? Nobody knows."


def make_span(text, words, label="Loaded_Language"):
    return {"label": label, "start": text.index(words), "end": text.index(words) + len(words)}


def label_record(record, count, **fields):
    """A fully labelled row with Loaded_Language in the first `count` sentences."""
    spans = [{"label": "Loaded_Language", "start": start, "end": end} for start, end in record["sentences"][:count]]
    return {"id": record["id"], "text": record["paragraphs"][0]["text"], "spans": spans, **fields}


def correct_rate(label_counts, model_counts, word_counts, sample_size):
    arrays = label_counts, word_counts, model_counts, word_counts, np.ones(sample_size)
    sample = ValidationSample(*(array[:sample_size] for array in arrays))
    return sample.correct_rate(estimate_rate(model_counts, word_counts), np.arange(sample_size))


def test_estimate_agrees_with_ppi_python_for_equal_lengths():
    """The expected values are `ppi_mean_pointestimate` and `ppi_mean_ci(alpha=0.05)` of ppi-python 0.2.3."""
    index = np.arange(4000)[:, None]
    model_counts = index * 7919 % 23 + index * 104729 % 11
    label_counts = np.floor(0.6 * model_counts) + index * 1299709 % 7
    estimate = correct_rate(label_counts, model_counts, np.full(4000, 1000), 800)
    assert estimate.value == pytest.approx([12.19678], abs=0.002)
    assert np.ravel(estimate.compute_interval()) == pytest.approx([12.19678, 12.00108, 12.39249], abs=0.015)


def test_corrected_rates_and_ratios_cover_the_truth_for_common_and_rare_techniques():
    rng, expected, is_covered = np.random.default_rng(0), np.array([20, 2, 0.1]), []
    for _ in range(300):
        estimates = []
        for factor in (1, 2):
            word_counts = rng.integers(200, 1200, 400)
            label_counts = rng.poisson(factor * expected / 1000 * word_counts[:, None] * rng.gamma(2, 0.5, (400, 1)))
            model_counts = rng.binomial(label_counts, 0.6) + rng.poisson(expected / 1000 * word_counts[:, None])
            estimates.append(correct_rate(label_counts.astype(float), model_counts, word_counts, 20))
        rate, ratio = estimates[0].compute_interval(), estimate_ratio(estimates[1], estimates[0])
        is_covered.append(
            [(rate.lower <= expected) & (expected <= rate.upper), ~(ratio.lower > 2) & ~(ratio.upper < 2)]
        )
    assert np.mean(is_covered, 0).min() >= 0.92


def test_sample_is_seeded_proportional_and_independent_of_order(make_article):
    records = [make_article(1, outlet="a" if index % 4 else "b") for index in range(40)]
    sample = draw_sample(records, 8, by="outlet")
    assert Counter(record["columns"]["outlet"] for record in sample) == {"a": 6, "b": 2}
    assert sample == draw_sample(records[::-1] * 2, 8, by="outlet") != draw_sample(records, 8, by="outlet", seed=1)
    assert len(draw_sample(records, 100, where="outlet=b")) == 10


def test_every_article_has_the_same_inclusion_probability():
    rng, strata = np.random.default_rng(0), [np.array([0, 1, 1, 2, 2, 2, 2])]
    counts = np.bincount(np.concatenate([draw_stratified_indices(7, 3, strata, rng) for _ in range(3500)]))
    assert counts == pytest.approx([1500] * 7, rel=0.07)


def test_correction_removes_the_models_overcounting(make_article, get_row):
    records = [make_article(2 * (index % 5), outlet="ab"[index >= 57]) for index in range(60)]
    rows = [label_record(record, index % 5) for index, record in enumerate(records) if index % 4 == 0 or index == 59]
    report = build_report(records, by="outlet", validation=rows)
    row = get_row(report)
    assert row["findings_per_1000_words"] == 80 and row["corrected_rate"] == pytest.approx(40, abs=0.5)
    assert row["corrected_rate_ci_lower"] < 40 < row["corrected_rate_ci_upper"] < 80
    assert get_row(report, "b")["corrected_rate"] is None and "Prediction-powered" in " ".join(report.citations)
    reviews = [row | {"spans": []} for row in rows]
    assert get_row(build_report(records, validation=rows, reviews=reviews))["corrected_rate"] == row["corrected_rate"]


def test_disproportionate_sample_is_weighted_or_limited_to_its_groups(make_article, get_row):
    records = [make_article(0, outlet="a" if index < 90 else "b") for index in range(100)]
    rows = [label_record(record, 5 * (index >= 10)) for index, record in enumerate(records[80:])]
    assert get_row(build_report(records, by="outlet", validation=rows))["corrected_rate"] == 10
    report = build_report(records, by="outlet", validation=rows[10:])
    assert (get_row(report)["corrected_rate"], get_row(report, "b")["corrected_rate"]) == (None, 100)


def test_technique_that_the_rows_do_not_know_is_not_corrected_to_zero(make_article, get_row):
    records = [make_article(2) for _ in range(6)]
    rows = [label_record(record, 0, known_labels=["Doubt"]) for record in records]
    report = build_report(records, validation=rows)
    rates = [get_row(report, technique=label)["corrected_rate"] for label in ("all", "Loaded_Language", "Doubt")]
    assert rates == [None, None, 0]
    assert get_row(build_report(records, validation=rows, techniques="casting doubt"))["corrected_rate"] == 0


def test_labels_count_once_for_each_sentence_that_they_touch(make_record, get_row):
    records = [make_record(f"{TEXT} Part {index}.") for index in range(5)]
    texts = [f"{TEXT} Part {index}.".replace("\r\n", "\n") for index in range(5)]
    words = ("A vile,", "man", "trusted? Nobody")
    rows = [{"text": text, "spans": [make_span(text, part) for part in words]} for text in texts]
    assert get_row(build_report(records, validation=rows))["corrected_rate"] == pytest.approx(1000 * 3 / 18, abs=0.001)


@pytest.mark.parametrize(
    ("changes", "expected_message"),
    [
        ({"text": "Another text."}, "row 1: the text of 'a' differs"),
        ({"id": "b", "text": "Another text."}, "no row of --validation"),
        ({"spans": None, "labels": ["Doubt"]}, 'Doubt needs "spans"'),
        ({"spans": None}, 'needs "spans"'),
        ({"spans": [{"label": "Doubt", "start": 0, "end": 999}]}, "within the text"),
        ({"spans": [{"label": "Duobt", "start": 0, "end": 9}]}, "unknown label 'Duobt'"),
        ({"rejected_labels": [[], [], []]}, "as --reviews"),
    ],
)
def test_invalid_validation_row_is_an_error(changes, expected_message, make_record):
    with pytest.raises(SwaylensError, match=expected_message):
        build_report([make_record(TEXT, id="a")], validation=[{"id": "a", "text": TEXT, "spans": []} | changes])


def test_reviews_are_read_from_any_table_and_from_the_csv_that_pandas_writes(make_record, tmp_path):
    spans, rejected_spans = [make_span(TEXT, "Nobody", "doubt")], [make_span(TEXT, "vile")]
    rows, records = [{"text": TEXT, "spans": spans, "rejected_spans": rejected_spans}], [make_record(TEXT)]
    table = pa.Table.from_pylist(rows)
    table.to_pandas().to_csv(tmp_path / "reviews.csv")
    expected = build_report(records, reviews=rows).to_csv()
    assert expected != build_report(records).to_csv()
    for reviews in (table, table.to_pandas(), tmp_path / "reviews.csv"):
        assert build_report(records, reviews=reviews).to_csv() == expected


def test_reviews_remove_rejected_findings_and_add_missed_ones(make_record, get_row):
    spans = [make_span(TEXT, "vile, vile"), make_span(TEXT, "Can it be\r\ntrusted?", "Doubt")]
    review = {"id": "a", "text": TEXT, "spans": spans, "rejected_spans": [make_span(TEXT, "vile")]}
    records = [make_record(TEXT, id="a"), make_record("Another vile plan was made.")]
    report = build_report(records, reviews=[review | {"rejected_labels": [[], [], []]}])
    row = get_row(report, technique="Loaded_Language")
    assert (row["finding_count"], row["reviewed_precision"], "corrected_rate" in row) == (2, 0.5, False)
    assert get_row(report, technique="Doubt")["added_count"] == get_row(report, technique="Doubt")["finding_count"] == 1
    assert "<mark>Can it be</mark>" in report.to_html()


def test_released_review_with_a_hash_for_an_id_and_no_blank_lines_is_matched(make_record, get_row):
    record = make_record(TEXT, id="a")
    text = "\n".join(paragraph["text"] for paragraph in record["paragraphs"])
    review = {"id": record["text_sha256"][:12], "text": text, "spans": [make_span(text, "Nobody knows.", "Doubt")]}
    report = build_report([record], reviews=[review | {"rejected_labels": [["Loaded_Language"], [], []]}])
    assert [get_row(report)[f"{name}_count"] for name in ("finding", "rejected", "added")] == [1, 2, 1]


def test_intervals_cover_the_truth_with_clusters_and_strata():
    """12 outlets differ in their rates and in the model's false positives. Half of all words are in each stratum."""
    rng, is_covered = np.random.default_rng(0), []
    clusters, word_counts, strata = np.arange(360) % 12, np.full(360, 500), (np.arange(360) >= 300).astype(int)
    for _ in range(300):
        outlet_factors, false_rates = rng.gamma(8, 1 / 8, 12)[clusters], rng.gamma(4, 1, 12)[clusters]
        label_counts = rng.poisson(outlet_factors * np.array([5, 15])[strata])[:, None]
        model_counts = rng.binomial(label_counts, 0.7) + rng.poisson(false_rates)[:, None]
        rates = [estimate_rate(*(a[strata == s] for a in (label_counts, word_counts, clusters))) for s in (0, 1)]
        rows = draw_stratified_indices(360, 40, [strata], rng)
        lengths = word_counts[rows]
        sample = ValidationSample(label_counts[rows] * 1.0, lengths, model_counts[rows], lengths, np.ones(40))
        corrected = sample.correct_rate(
            estimate_rate(model_counts, word_counts, clusters), np.arange(40), clusters[rows]
        )
        intervals = {
            20: combine_strata(rates, np.ones(2)).compute_interval(),
            3: estimate_ratio(rates[1], rates[0]),
            40 / 3: corrected.compute_interval(),
        }
        is_covered.append([lower <= expected <= upper for expected, (_, lower, upper) in intervals.items()])
    assert np.mean(is_covered, 0).min() >= 0.92
