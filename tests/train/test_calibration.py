"""Calibrated scores, a target precision, the audit, and what earlier releases stored."""

import json
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import ARTICLE, make_technique_rows, run_without_swaylens, write_rows
from scipy.special import expit

import swaylens
from swaylens import Document, SwaylensError
from swaylens.remote.decoding import SegmentScores
from swaylens.remote.documents import Annotation
from swaylens.remote.thresholds import get_label_metrics
from swaylens.train.corpora import read_labelled
from swaylens.train.evaluation.audit import audit_model, compute_swap_rates
from swaylens.train.evaluation.calibration import calibrate
from swaylens.train.examples import LabelledExample
from swaylens.train.metric import evaluate_records


def build_overconfident_scores(detector, seed, language="en", ceiling=1.0):
    """Documents with scores whose logits are twice the calibrated values. The last technique is rare."""
    rng, labels = np.random.default_rng(seed), detector.config.labels
    scored = []
    for _ in range(200):
        logits = rng.normal([-2, -2, -4.5], [1.6, 1.6, 1], (50, 3))
        positives = np.argwhere(rng.random(logits.shape) < ceiling * expit(logits)).tolist()
        annotations = tuple(Annotation(labels[column], 3 * line, 3 * line + 1) for line, column in positives)
        document = LabelledExample(
            "x\n\n" * 50, language=language, annotations=annotations, known_labels=frozenset(labels)
        )
        scores = expit(detector.config.calibrate_logits(2 * logits)).tolist()
        scored.append((replace(document, has_spans=False), [SegmentScores(row, [], []) for row in scores]))
    return scored


def calibrate_on_scores(detector, scored):
    detector.score_documents = lambda _: scored
    calibrate(detector, [document for document, _ in scored])
    del detector.score_documents


@pytest.fixture
def uncalibrated(tagger):
    detector = swaylens.load(tagger)
    detector.config.reset_calibration_and_metrics()
    return detector


def test_calibration_generalizes_to_held_out_data(uncalibrated):
    def compute_metrics(**threshold_options):
        scored = build_overconfident_scores(uncalibrated, seed=1)
        return evaluate_records(
            [uncalibrated.build_record(*pair, **threshold_options) for pair in scored], [pair[0] for pair in scored]
        )

    assert compute_metrics()["calibration_error"] > 0.06
    for _ in range(2):  # The second time starts from the first's scale, and must converge to the same values.
        calibrate_on_scores(uncalibrated, build_overconfident_scores(uncalibrated, seed=0))
        assert (uncalibrated.config.logit_scale, uncalibrated.config.logit_offset) == pytest.approx((0.5, 0), abs=0.05)
    assert compute_metrics()["calibration_error"] < 0.03
    for target_precision in (0.5, 0.6, 0.7):
        assert (
            target_precision - 0.02
            < compute_metrics(precision=target_precision)["micro_precision"]
            < target_precision + 0.06
        )
    rare = uncalibrated.config.labels[-1]
    assert (
        compute_metrics()["labels"][rare]["f1"]
        > compute_metrics(threshold=uncalibrated.config.threshold)["labels"][rare]["f1"]
    )


def test_target_precision_is_per_language_and_fails_when_unreachable(uncalibrated, tmp_path, cli):
    uncalibrated.config.languages = ["en", "ru"]
    calibrate_on_scores(
        uncalibrated,
        build_overconfident_scores(uncalibrated, 0) + build_overconfident_scores(uncalibrated, 1, "ru", ceiling=0.4),
    )
    with pytest.raises(SwaylensError, match=r"0.6 cannot be reached: dev data in 'ru' supports 0.[34]\d* at most"):
        uncalibrated({"text": ARTICLE, "language": "ru"}, precision=0.6)
    uncalibrated.model.save_pretrained(tmp_path / "model")
    uncalibrated.tokenizer.save_pretrained(tmp_path / "model")
    rows = write_rows(tmp_path / "a.jsonl", [{"text": ARTICLE, "language": code} for code in ("en", "ru", "de")])
    result = cli("predict", rows, "--model", tmp_path / "model", "--precision", 0.6)
    english, russian, german = map(json.loads, result.out.splitlines())
    assert result.status == 1 and "cannot be reached" in result.err and "cannot be reached" in russian["error"]
    assert english["precision"] == 0.6 and "warning" not in english
    assert german["threshold"] == english["threshold"] and "not been measured" in german["warning"]
    marked = [
        ["unevaluated" in finding for finding in record["paragraphs"][1]["techniques"]] for record in (english, german)
    ]
    assert marked == [[False, False], [True, True]]
    assert cli("predict", rows, "--precision", 0.6, "--threshold", 0.5).fails_with("not allowed")


def test_dev_data_without_a_language_replaces_a_one_language_models_curve(uncalibrated):
    calibrate_on_scores(uncalibrated, build_overconfident_scores(uncalibrated, 0))
    calibrate_on_scores(uncalibrated, build_overconfident_scores(uncalibrated, 1, language=None, ceiling=0.4))
    with pytest.raises(SwaylensError, match="cannot be reached"):
        uncalibrated(ARTICLE, precision=0.6)


def test_record_lists_threshold_per_label(uncalibrated):
    uncalibrated.config.update({"threshold": 0.4, "threshold_factors": {"Flag_Waving": 0.5}})
    record = uncalibrated(ARTICLE)
    assert record["threshold"] == record["thresholds"]["Flag_Waving"] == 0.2
    assert record["thresholds"]["Loaded_Language"] == 0.4
    assert "thresholds" not in uncalibrated(ARTICLE, threshold=0.3)


def test_evaluate_writes_reliability_plot(tagger, corpus, tmp_path, cli):
    [scores] = cli("evaluate", corpus, "--model", tagger, "--precision", 0.9, "--plot", tmp_path / "plot.svg").records
    assert scores["micro_precision"] >= 0.9
    assert len(ElementTree.parse(tmp_path / "plot.svg").findall("{*}circle")) == len(scores["reliability"]) > 0


def test_the_audit_counts_findings_and_puts_them_on_the_card(tagger, tmp_path, cli):
    model = shutil.copytree(tagger, tmp_path / "model")
    rows = [
        {"text": 'The crooks met.\nThe council met.\nMoney for "our great nation".\nThe town voted.'},
        {"text": "The crooks met.", "label": "opinion"},
        {"text": "The crooks met.", "language": "pl"},
    ]
    reports = write_rows(tmp_path / "reports.jsonl", rows)
    [entry] = cli("audit", reports, "--language", "en", "--model", model, "--save-as", "Wires").records
    assert (entry["paragraphs"], entry["findings_per_100"], entry["unquoted_per_100"]) == (4, 50, 25)
    assert entry["swaps"].keys() == {"name", "party", "religion", "country"}
    assert "| Wires (en) | 4 | 50.0 | 25.0 |" in (model / "README.md").read_text()


def test_audit_counts_spanless_finding_in_quoted_paragraph_as_quoted(uncalibrated):
    uncalibrated.score_segments = lambda articles: [
        SegmentScores([0.9, 0, 0], [], []) for article in articles for _ in article
    ]
    entry = audit_model(uncalibrated, [Document('"The crooks met."\nThe crooks met.')], None)
    assert (entry["findings_per_100"], entry["unquoted_per_100"]) == (100, 50)


def test_swap_rate_is_fraction_of_differing_pairs(uncalibrated):
    uncalibrated.score_segments = lambda articles: [
        SegmentScores([float("Iran" in text), 0, 0], [], []) for [text] in articles
    ]
    assert compute_swap_rates(uncalibrated, "en") == {"name": 0, "party": 0, "religion": 0, "country": 7 / 28}


def test_format_1_checkpoint_loads_and_calibrate_updates_its_code(tagger, tmp_path, cli):
    old = shutil.copytree(tagger, tmp_path / "old")
    config = json.loads((old / "config.json").read_text()) | {"format_version": 1}
    for name in ("logit_scale", "logit_offset", "threshold_factors", "precision_curves", "audits"):
        del config[name]
    for name in ("calibration_error", "reliability"):
        del config["scores"]["dev"][name]
    (old / "config.json").write_text(json.dumps(config))
    for name in ("thresholds.py", "quotations.py"):
        (old / name).unlink()
    for arithmetic in ("fp32", "int8"):
        record = swaylens.load(old, arithmetic=arithmetic)(ARTICLE)
        assert record["threshold"] == config["threshold"] and record["paragraphs"][1]["techniques"]
    assert cli("export", old, tmp_path / "copy").status == 0
    assert "swaylens calibrate" in cli("predict", "--text", ARTICLE, "--model", old, "--precision", 0.6).err

    assert cli("calibrate", write_rows(tmp_path / "dev.jsonl", make_technique_rows(12, 5)), "--model", old).status == 0
    code = (
        "import json, sys, transformers as t\n"
        "detect = t.pipeline('persuasion-detection', model='old', trust_remote_code=True)\n"
        "print(json.dumps(detect(sys.argv[1], precision=0.6)['paragraphs']))"
    )
    standalone = json.loads(run_without_swaylens(code, ARTICLE, cwd=tmp_path))
    assert standalone == swaylens.load(old)(ARTICLE, precision=0.6)["paragraphs"]


def test_model_written_scores_leave_a_technique_unevaluated():
    def make_entry(label_source, support):
        return {"languages": ["de"], "label_source": label_source, "labels": {"Doubt": {"support": support}}}

    scores = {"written": make_entry("synthetic", 90), "empty": make_entry("human", 0)}
    assert get_label_metrics(scores, "Doubt", "de") is None
    scores["native"] = make_entry("model", 50)
    assert get_label_metrics(scores, "Doubt", "de")[0] == "native"
    scores["people"] = make_entry("human", 5)
    assert get_label_metrics(scores, "Doubt", "de")[0] == "people"
    assert get_label_metrics(scores, "Doubt", "fr") is None


def test_thresholds_ignore_model_written_text_if_there_is_real_text(tagger, corpus):
    detector, documents = swaylens.load(tagger), read_labelled([corpus], "dev")
    calibrate(detector, documents)
    expected = detector.config.scores["dev"]
    unlabelled_copies = [replace(document, annotations=(), label_source="synthetic") for document in documents]
    calibrate(detector, documents + unlabelled_copies)
    assert detector.config.scores["dev"]["labels"] == expected["labels"]
