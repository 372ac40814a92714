"""Training on review decisions."""

from random import Random

import pytest
from helpers import ARTICLE, TINY_HYPERPARAMETERS, format_flags, write_rows

import swaylens
from swaylens.remote.inputs import to_document
from swaylens.space.reviews import build_review_row, build_validation_row, parse_review
from swaylens.train.corpora import read_corpora
from swaylens.train.data import load_data
from swaylens.train.engine.batches import LabelledEpoch
from swaylens.train.recipe import Recipe

NAME_CALLING, LOADED_LANGUAGE = "Name_Calling-Labeling", "Loaded_Language"


def build_review(*decisions):
    """Each of `decisions` is the words of `ARTICLE`, the suggested label and the decision."""
    spans = [
        {
            "label": label,
            "start": ARTICLE.index(words),
            "end": ARTICLE.index(words) + len(words),
            "is_in_title": False,
            "decision": decision,
        }
        for words, label, decision in decisions
    ]
    header = {"id": "a", "text_sha256": "0", "title": None, "language": "en", "model": "en"}
    return header | {"text": ARTICLE, "decisions": spans, "is_fully_read": False}


@pytest.fixture
def reviews(tmp_path):
    review = build_review(("crooks", NAME_CALLING, "accept"), ("disgraceful", LOADED_LANGUAGE, "reject"))
    return write_rows(tmp_path / "reviews.jsonl", [build_review_row(review)])


def test_only_reviewed_labels_are_targets(reviews, tagger):
    detector = swaylens.load(tagger)
    [corpus] = read_corpora([reviews], "train")
    [(label, start, end)] = corpus.documents[0].annotations
    assert (label, corpus.documents[0].text[start:end]) == ("Name_Calling-Labeling", "crooks")
    for seed in range(5):
        epoch = LabelledEpoch.plan(corpus.documents, detector.processor, Recipe(window=48, join_rate=1), Random(seed))
        targets = sorted(row for batch in epoch for row in batch["labels"].tolist())
        known = [{n: t for n, t in zip(detector.config.labels, row, strict=True) if t != -100} for row in targets]
        assert known == [{}, {}, {"Name_Calling-Labeling": 1, "Loaded_Language": 0}]


def test_relabelling_keeps_span_and_overrides_rejection():
    review = build_review(("crooks", NAME_CALLING, LOADED_LANGUAGE), ("disgraceful", LOADED_LANGUAGE, "reject"))
    row = build_review_row(review)
    assert [(span["label"], row["text"][span["start"] : span["end"]]) for span in row["spans"]] == [
        ("Loaded_Language", "crooks")
    ]
    assert row["rejected_labels"] == [[], ["Name_Calling-Labeling"], []]
    assert [span["label"] for span in row["rejected_spans"]] == [NAME_CALLING, LOADED_LANGUAGE]


@pytest.mark.parametrize(
    "labels",
    [
        {"spans": [{"label": NAME_CALLING, "start": 32, "end": 38}]},
        {"paragraph_labels": [[], [NAME_CALLING], ["Flag_Waving"]]},
        {"paragraph_labels": [[], [], []]},
    ],
)
def test_released_review_trains_the_same_after_the_page_saves_it(labels, tmp_path):
    released_row = {"id": "a", "text": ARTICLE, **labels, "rejected_labels": [["Doubt"], [LOADED_LANGUAGE], []]}
    rows = [released_row, build_review_row(parse_review(to_document(released_row)))]
    released, saved = read_corpora([write_rows(tmp_path / "reviews.jsonl", rows)], "train")[0].documents
    assert saved == released


def test_validation_row_is_fully_labelled(tmp_path):
    row = build_validation_row(build_review(("crooks", NAME_CALLING, "accept"), ("bridge", "Doubt", "reject")))
    [document] = read_corpora([write_rows(tmp_path / "validation.jsonl", [row])], "train")[0].documents
    assert document.is_fully_labelled and len(document.known_labels) == 23
    assert document.annotations == ((NAME_CALLING, 32, 38),)


def test_fine_tuning_applies_review_decisions_and_keeps_thresholds(reviews, tagger, tmp_path, cli):
    hyperparameters = {name: value for name, value in TINY_HYPERPARAMETERS.items() if name != "layers"} | {"epochs": 20}
    assert (
        cli(
            "train", "--start-from", tagger, "--train", reviews, *format_flags(hyperparameters), "-o", tmp_path / "run"
        ).status
        == 0
    )
    before, after = swaylens.load(tagger), swaylens.load(tmp_path / "run")
    labels = [[finding["label"] for finding in paragraph["techniques"]] for paragraph in after(ARTICLE)["paragraphs"]]
    assert labels == [[], ["Name_Calling-Labeling"], ["Flag_Waving"]]  # Unreviewed findings are unchanged.
    assert after.config.threshold == before.config.threshold
    assert not after.config.scores and not after.config.precision_curves


def test_reviews_are_never_dev_or_test_data(reviews, tagger, corpus, tmp_path, cli):
    data = load_data(Recipe(train=[str(reviews), str(corpus)]))
    assert (len(data.train), len(data.dev)) == (61, 12)
    assert cli("evaluate", reviews, "--model", tagger).fails_with("for training only")
    assert cli("train", "--train", reviews, "-o", tmp_path / "run").fails_with("--start-from")
