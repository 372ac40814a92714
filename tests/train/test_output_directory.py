"""A training run's claim on its output directory."""

import pytest

from swaylens import SwaylensError
from swaylens.train.engine.run import start_run
from swaylens.train.recipe import Recipe

RECIPE = Recipe(precision="fp32")


def save_checkpoint(run):
    with run.write_checkpoint() as staging_directory:
        (staging_directory / "ablation").mkdir(parents=True)
        for name in ("config.json", "ablation/config.json"):
            (staging_directory / name).write_text("new")


def test_checkpoint_that_appeared_before_the_run_is_refused(tmp_path):
    (tmp_path / "config.json").write_text("existing")
    with pytest.raises(SwaylensError, match="already in use"), start_run(RECIPE, tmp_path, []):
        pytest.fail("the run started")
    assert [path.name for path in tmp_path.iterdir()] == ["config.json"]


def test_second_run_is_refused_and_leaves_the_first_intact(tmp_path):
    with start_run(RECIPE, tmp_path, []) as run:
        with pytest.raises(SwaylensError, match="another command is writing"), start_run(RECIPE, tmp_path, []):
            pytest.fail("the second run started")
        assert (run.state_directory / "run.json").exists()


def test_checkpoint_that_appeared_during_the_run_is_kept_and_the_run_resumes(tmp_path):
    with pytest.raises(SwaylensError, match="appeared during training"), start_run(RECIPE, tmp_path, []) as run:
        run.get_state_path("tagger").write_text("weights")
        (tmp_path / "config.json").write_text("existing")
        save_checkpoint(run)
    assert (tmp_path / "config.json").read_text() == "existing"
    (tmp_path / "config.json").unlink()
    with start_run(RECIPE, tmp_path, []) as run:
        assert run.get_state_path("tagger").read_text() == "weights"
        save_checkpoint(run)
    assert [path.read_text() for path in tmp_path.rglob("*.json")] == ["new", "new"]


def test_run_interrupted_after_saving_replaces_its_own_files(tmp_path):
    with pytest.raises(KeyboardInterrupt), start_run(RECIPE, tmp_path, []) as run:
        save_checkpoint(run)
        raise KeyboardInterrupt
    with start_run(RECIPE, tmp_path, []) as run:
        save_checkpoint(run)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["ablation", "config.json"]
