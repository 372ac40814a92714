"""Scores against figures worked out by hand, and against scikit-learn."""

from random import Random

import pytest
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from swaylens.remote.documents import Annotation
from swaylens.techniques import GENRES, LABELS
from swaylens.train.evaluation.scoring import compute_metrics
from swaylens.train.examples import LabelledExample
from swaylens.train.metric import evaluate_records


def build_record(*paragraphs):
    return {
        "paragraphs": [
            {
                "techniques": [
                    {"label": label, "score": 0.5, "spans": [{"start": s, "end": e} for s, e in spans]}
                    for label, spans in predicted.items()
                ]
            }
            for predicted in paragraphs
        ]
    }


def test_metrics_match_hand_computed_values():
    gold = LabelledExample(
        "0123456789\n1234567890\nunlabelled",
        annotations=(Annotation("Doubt", 0, 8), Annotation("Slogans", 11, 15)),
        known_labels=frozenset({"Doubt", "Slogans", "Repetition"}),
    )
    # Whataboutism is unknown in this corpus, so it is no error.
    predicted = build_record(
        {"Doubt": [(6, 10)], "Whataboutism": [(0, 2)]}, {}, {"Doubt": [(22, 24)], "Repetition": [(22, 24)]}
    )
    scores = evaluate_records([predicted], [gold])
    assert scores["paragraphs"] == 3
    assert scores["micro_f1"] == pytest.approx(2 * 1 / (3 + 2))
    assert scores["macro_f1"] == pytest.approx((2 / 3 + 0) / 2)
    assert scores["official_macro_f1"] == pytest.approx((2 / 3 + 0 + 0 + 20) / 23)
    precision, recall = (2 / 4) / 3, (2 / 8) / 2
    assert scores["span_f1"] == pytest.approx(2 * precision * recall / (precision + recall))
    assert scores["labels"]["Doubt"] == {
        "precision": 0.5,
        "recall": 1,
        "f1": pytest.approx(2 / 3),
        "support": 1,
        "predicted": 2,
    }


def test_official_technique_scores_are_scikit_learns():
    rng = Random(0)
    gold, predicted = ([rng.sample(LABELS[:9], rng.randint(0, 2)) for _ in range(60)] for _ in range(2))
    scores = compute_metrics(
        [{"paragraphs": [labels], "spans": []} for labels in predicted],
        [{"paragraphs": [labels], "spans": [], "has_spans": False, "known_labels": LABELS} for labels in gold],
    )
    matrices = [MultiLabelBinarizer(classes=LABELS).fit_transform(rows) for rows in (gold, predicted)]
    assert scores["micro_f1"] == pytest.approx(f1_score(*matrices, average="micro", zero_division=1))
    assert scores["official_macro_f1"] == pytest.approx(f1_score(*matrices, average="macro", zero_division=1))
    assert scores["span_f1"] is None


def test_official_genre_scores_are_scikit_learns():
    rng = Random(0)
    gold, predicted = rng.choices(GENRES[:2], k=40), rng.choices(GENRES, k=40)
    scores = evaluate_records(
        [{"genre": {"label": label}} for label in predicted], [LabelledExample("x", genre=label) for label in gold]
    )
    assert scores["micro_f1"] == pytest.approx(f1_score(gold, predicted, average="micro"))
    assert scores["official_macro_f1"] == pytest.approx(f1_score(gold, predicted, average="macro", zero_division=0))


def test_intervals_resample_articles_and_not_paragraphs():
    text = "x\n" * 50
    gold = LabelledExample(text, annotations=(Annotation("Doubt", 0, len(text)),), known_labels=frozenset({"Doubt"}))
    scores = evaluate_records([build_record(*[{"Doubt": []}] * 50), build_record(*[{}] * 50)], [gold, gold])
    assert scores["intervals"]["micro_f1"] == [0, 1]
