"""A checkpoint, an interrupted run and an interrupted search that version 0.1.0 (bb0042c) wrote.

`released-0.1.0.zip` holds them with their tiny encoder, data and recipes. Paths in it are relative.
Both runs were interrupted after step 2 of epoch 2; the search in its second trial.
"""

import json
import shutil
from dataclasses import field, make_dataclass
from pathlib import Path

import pytest
from helpers import ARTICLE

import swaylens
from swaylens.train.engine.state import TrainingState
from swaylens.train.recipe import Recipe


@pytest.fixture(autouse=True)
def released_directory(tmp_path, monkeypatch):
    shutil.unpack_archive(Path(__file__).with_name("released-0.1.0.zip"), tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def saved_steps(monkeypatch):
    """The (epoch, step) of each saved training state. The recipes save after every step."""
    steps, save = [], TrainingState.save

    def record_step(state, path):
        steps.append((state.progress.epoch, state.progress.step))
        save(state, path)

    monkeypatch.setattr(TrainingState, "save", record_step)
    return steps


@pytest.fixture(params=["same_keys", "new_key"])
def recipe_keys(request, monkeypatch):
    """With `new_key`, the recipe has a key that the stored run lacks, as after an upgrade."""
    if request.param == "new_key":
        new_field = ("new_key", int, field(default=1, metadata={"help": "added by a later release"}))
        extended = make_dataclass("Recipe", [new_field], bases=(Recipe,), frozen=True, kw_only=True)
        monkeypatch.setattr("swaylens.train.recipe.Recipe", extended)


def test_checkpoint_predicts_the_stored_findings():
    def list_findings(record):
        return [
            (finding["label"], [(span["start"], span["end"]) for span in finding["spans"]])
            for paragraph in record["paragraphs"]
            for finding in paragraph["techniques"]
        ]

    expected = json.loads(Path("teacher-record.json").read_bytes())
    record = swaylens.load("teacher", arithmetic="fp32")(ARTICLE)
    assert record["revision"] == expected["revision"]
    assert list_findings(record) == list_findings(expected) != []


@pytest.mark.usefixtures("recipe_keys")
def test_run_with_teachers_and_reviews_resumes_from_stored_step(cli, saved_steps):
    result = cli("train", "--recipe", "student.toml", "-o", "student", "--resume")
    assert result.status == 0, result.err
    assert "Scoring the articles" in result.err  # The stored soft labels are by line, so they are computed again.
    assert saved_steps[0] == (1, 3)
    assert not Path("student/training-state").exists()
    assert len(swaylens.load("student", arithmetic="fp32").config.training_record["dev_scores"]) == 2


def test_changed_review_decision_prevents_resume(cli):
    reviews = Path("reviews.jsonl")
    reviews.write_text(reviews.read_text().replace("Loaded_Language", "Flag_Waving"))
    result = cli("train", "--recipe", "student.toml", "-o", "student", "--resume")
    assert result.status and "cannot resume student: data was" in result.err


@pytest.mark.usefixtures("recipe_keys")
def test_search_resumes_from_stored_step(cli, saved_steps):
    arguments = ["search", "--recipe", "search.toml", "--trials", 2, "-o", "search", "--resume"]
    assert cli(*arguments, "--seed", 1).fails_with("seed was 0, now 1")
    [result] = cli(*arguments).records
    assert saved_steps[0] == (1, 3) and saved_steps.count((2, 0)) == 1
    assert Path(result["checkpoint"], "config.json").exists() and Path("search/best.toml").exists()
