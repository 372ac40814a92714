"""Fine-tuning on few rows: default schedules, held labels, comparisons, and the Python interface."""

import pandas as pd
import pytest
import torch
from datasets import ClassLabel, Dataset, List
from helpers import ARTICLE, CUES, TINY_HYPERPARAMETERS, make_technique_rows, write_rows

import swaylens
from swaylens import SwaylensError
from swaylens.findings import get_threshold
from swaylens.train import evaluate, fine_tune
from swaylens.train.corpora import read_labelled
from swaylens.train.corpora.tables import LabelledTable
from swaylens.train.data import TrainingData, load_data
from swaylens.train.examples import LabelledExample
from swaylens.train.recipe import Recipe, list_recipes, load_recipe
from swaylens.train.schedule import fill_schedule


def make_rows(row_count, seed):
    """Single lines with the old labels' cues, which are labelled only for `Mine`."""
    articles = make_technique_rows(row_count, seed, CUES | {"Mine": ("unicorn",)})
    lines = [row["text"].partition("\n")[0] for row in articles]
    return [{"text": line, "labels": ["Mine"] * ("unicorn" in line)} for line in lines]


@pytest.fixture(scope="module")
def tuned(tagger, tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("tuned")
    table = pd.DataFrame(make_rows(120, 0))
    fine_tune(table, output_directory, start_from=tagger, new_labels=["Mine"], window=48, learning_rate=3e-3)
    return output_directory


def test_few_rows_teach_a_label_and_the_others_are_held(tuned, tagger, corpus):
    assert evaluate(tuned, make_rows(100, 1))["micro_f1"] > 0.85
    assert evaluate(tuned, corpus, baseline=tagger)["comparison"]["micro_f1"]["difference"] > -0.02
    before, after = swaylens.load(tagger), swaylens.load(tuned)
    assert all(get_threshold(before("Text"), label) == get_threshold(after("Text"), label) for label in CUES)
    for name in ("logit_scale", "logit_offset", "span_threshold", "span_share", "precision_curves"):
        assert getattr(after.config, name) == getattr(before.config, name)
    assert after.config.scores["dev"]["labels"].keys() == {"Mine"}
    record = after.config.training_record
    assert record["parent"] == {"revision": before.config.weights_hash}


def test_by_default_few_rows_of_a_new_label_leave_the_others_unchanged(tagger, corpus, tmp_path):
    before = swaylens.load(tagger)
    before.config.logit_offset -= 3  # It was fitted to the old labels, and must not apply to the new one.
    before.model.paragraph_head.bias.data += 3 / before.config.logit_scale
    before.model._weight_sample = None
    before.model.save_pretrained(tmp_path / "initial")
    before.tokenizer.save_pretrained(tmp_path / "initial")
    after = fine_tune(
        make_rows(120, 0), tmp_path / "run", start_from=tmp_path / "initial", new_labels=["Mine"], window=48
    )
    assert after.config.training_record["is_encoder_frozen"]
    assert evaluate(after, make_rows(100, 1))["micro_f1"] > 0.85
    torch.testing.assert_close(after.model.backbone.state_dict(), before.model.backbone.state_dict(), rtol=0, atol=0)
    assert evaluate(after, corpus, baseline=before)["comparison"]["micro_f1"]["interval"] == [0, 0]
    assert not any("unevaluated" in finding for finding in after("The crooks met.")["paragraphs"][0]["techniques"])


def test_too_little_dev_data_selects_no_epoch(encoder, tmp_path, monkeypatch):
    scores = iter(range(0, -100, -1))
    monkeypatch.setattr("swaylens.train.systems.paragraphs.compute_best_micro_f1", lambda *_, **__: next(scores))
    detector = fine_tune(make_rows(30, 0), tmp_path, start_from="", encoder=encoder, new_labels=["Mine"], window=48)
    assert detector.config.training_record["best_epoch"] == 20


def test_a_run_ends_with_scores_before_and_after(tagger, tmp_path, cli):
    rows = write_rows(tmp_path / "rows.jsonl", make_rows(30, 0))
    arguments = ["--train", rows, "--new-labels", "Mine", "--window", 48, "--epochs", 1, "-o", tmp_path / "run"]
    lines = {
        line.split()[0]: line for line in cli("train", "--start-from", tagger, *arguments).err.splitlines() if line
    }
    assert lines["Mine"].split()[2] == "0.000" and lines["Mine"].endswith("too few rows to tell")
    assert "Findings" in lines


def test_evaluate_compares_models_with_paired_intervals(tagger, tuned, tmp_path, cli):
    rows = write_rows(tmp_path / "rows.jsonl", make_rows(100, 1))
    [comparison] = cli("evaluate", rows, "--model", tagger, tuned).records
    row = comparison["labels"]["Mine"]
    assert (row["first"], row["outcome"]) == (0, "better")
    assert row["interval"][0] <= row["difference"] == evaluate(tuned, rows)["micro_f1"] <= row["interval"][1]
    assert cli("evaluate", "--model", tuned, tuned, rows).records[0]["micro_f1"]["interval"] == [0, 0]
    assert "worse" in cli("evaluate", rows, "--model", tuned, tagger, "--format", "text").out
    assert cli("evaluate", "--model", tuned, rows).records[0]["micro_f1"] == row["second"]
    assert cli("evaluate", rows, "--model", tuned, tagger, "--save-as", "x").fails_with("one --model")
    assert cli("evaluate", "--model", tuned).fails_with("CORPUS")


def test_tables_and_lists_give_the_same_examples(tmp_path):
    rows = [{"text": "Who are they?", "labels": ["Doubt", "Slogans"]}, {"text": "It rained.", "labels": []}]
    expected = [document.annotations for document in read_labelled([write_rows(tmp_path / "a.jsonl", rows)], "train")]
    dataset = Dataset.from_list(rows)
    tables = [
        rows,
        dataset,
        dataset.to_pandas(),
        dataset.cast_column("labels", List(ClassLabel(names=["Slogans", "Doubt"]))),
        pd.DataFrame({"Text": ["Who are they?", "It rained."], "label": ["Doubt;Slogans", None]}),
    ]
    for table in tables:
        assert [document.annotations for document in read_labelled([LabelledTable("data", table)], "train")] == expected
    with pytest.raises(SwaylensError, match="data, row 1: a labelled row needs"):
        read_labelled([LabelledTable("data", [rows[0], {"text": "Unlabelled."}])], "train")


def test_dev_gets_a_positive_row_of_a_small_corpus():
    rows = [{"text": f"Row {index}.", "labels": ["Doubt"] * (index < 3)} for index in range(30)]
    for seed in range(8):
        data = load_data(Recipe(seed=seed), sources={"train": [LabelledTable("data", rows)]})
        assert any(document.annotations for document in data.dev)


def make_data(row_count):
    return TrainingData([], [LabelledExample("word " * 24)] * row_count, [])


@pytest.mark.parametrize(
    ("row_count", "expected"),
    [(30, (8, 256, 2.5e-4)), (1000, (3, 512, 3.5e-4)), (14_000, (3, 2048, 7e-4)), (100_000, (2, 4096, 9.9e-4))],
)
def test_the_schedule_follows_the_amount_of_data(row_count, expected):
    recipe = fill_schedule(Recipe(start_from="en"), make_data(row_count), {})
    assert (recipe.epochs, recipe.batch_tokens, recipe.learning_rate) == expected


def test_set_and_stored_values_override_the_schedule():
    for recipe in map(load_recipe, list_recipes()):
        filled = fill_schedule(recipe, make_data(30), {})
        for name in ("epochs", "batch_tokens", "batch_size", "learning_rate"):
            assert getattr(recipe, name) in (0, getattr(filled, name))
    released_defaults = {"epochs": 4, "batch_tokens": 2048, "learning_rate": 0.0}
    assert fill_schedule(Recipe(), make_data(30), released_defaults) == Recipe(**released_defaults)


@pytest.mark.parametrize("options", [{}, {"epochs": 1}])
def test_the_repetition_input_is_inherited(options, encoder, corpus, tmp_path):
    hyperparameters = TINY_HYPERPARAMETERS | {"epochs": 1, "repetition_input": True}
    before = fine_tune(corpus, tmp_path / "initial", start_from="", encoder=encoder, **hyperparameters)
    after = fine_tune(
        make_rows(30, 0), tmp_path / "run", start_from=tmp_path / "initial", new_labels=["Mine"], window=48, **options
    )
    old_scores, new_scores = (next(detector.score_documents([ARTICLE]))[1][1].labels for detector in (before, after))
    assert after.config.repetition_input
    assert new_scores[:-1] == pytest.approx(old_scores, abs=0.02)
