"""`scripts/rebuild-models` from start to end, with a tiny encoder and tiny corpora."""

import gzip
import json
import runpy
import shlex

from helpers import (
    ROOT,
    TINY_HYPERPARAMETERS,
    format_flags,
    make_genre_rows,
    make_technique_rows,
    use_bundled_directory,
    write_rows,
)

import swaylens
from swaylens.loading.bundled import get_merged_checkpoint
from swaylens.train.corpora.model_labelled import BUNDLED_CORPORA
from swaylens.train.recipe import load_recipe


def write_corpus(directory, make_rows, splits=("train", "dev", "test")):
    directory.mkdir(parents=True)
    for seed, split in enumerate(splits):
        rows = make_rows(len(directory.name) * 3 + seed)
        (directory / f"{split}.jsonl.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, rows)).encode()))


def make_model_labelled_rows(seed):
    """Each article in two languages, with the fields of all four model-labelled corpora."""
    fields = {"outlet": "a", "lean": "b", "source": "c", "known_labels": ["Doubt"], "paragraph_labels": None}
    return [
        row | fields | {"id": f"{row['id']}/{language}", "kind": ("opinion", "reporting")[index % 2]}
        for language in ("en", "de")
        for index, row in enumerate(make_technique_rows(3, seed, language=language))
    ]


def test_rebuild_writes_scored_models_that_load(encoder, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "cache"))
    data = tmp_path / "data"
    for name in ("ptc2019", "slavic", "armpro"):
        write_corpus(data / name, lambda seed: make_technique_rows(3, seed))
    for name in ("news", "native", "written", "parallel"):
        write_corpus(data / name, make_model_labelled_rows)
    monkeypatch.setitem(BUNDLED_CORPORA, "written", data / "written")
    write_corpus(data / "genre", lambda seed: make_genre_rows(6, seed))
    write_corpus(data / "genre/core", lambda seed: make_genre_rows(3, seed), ["test"])
    (data / "fallacies").mkdir()
    write_rows(data / "fallacies/posts.jsonl", [{"text": "Russia says that the crooks met.", "title": "Crooks"}])
    hyperparameters = TINY_HYPERPARAMETERS | {"encoder": encoder, "epochs": 1, "lora_rank": 2, "swaps": 0}

    main = runpy.run_path(str(ROOT / "scripts/rebuild_models.py"))["main"]
    arguments = [data, "--runs", tmp_path / "runs", "--output", tmp_path / "bundled"]
    main([*map(str, arguments), f"--train-options={shlex.join(format_flags(hyperparameters))}"])

    configs = {
        path.name: swaylens.load(get_merged_checkpoint(path)).config for path in (tmp_path / "bundled").iterdir()
    }
    assert configs.keys() == {"en", "multi", "large", "genre"}
    assert (configs["en"].languages, configs["multi"].languages) == (["en"], ["de", "en"])
    assert len(configs["en"].training_record["teachers"]) == 3
    assert configs["multi"].scores["written test (de)"]["label_source"] == "synthetic"
    assert configs["large"].scores["native test (de)"]["label_source"] == "model"
    assert configs["multi"].language_thresholds.keys() == {"en"}  # German has only model labels.
    assert "NTREX news (en)" in configs["en"].audits
    assert "parallel" in [corpus["name"] for corpus in configs["genre"].training_record["corpora"]]

    bundled_directory = use_bundled_directory(tmp_path, monkeypatch)
    for name in ("en", "genre"):
        (bundled_directory / name).rename(bundled_directory / load_recipe(f"{name}-continued").start_from)
    arguments = [data, "en", "genre", "--without-teachers", "--runs", tmp_path / "cpu", "--output", bundled_directory]
    main([*map(str, arguments), f"--train-options=--swaps 0 --window {TINY_HYPERPARAMETERS['window']}"])
    continued = {name: swaylens.load(name, arithmetic="fp32").config for name in ("en", "genre")}
    first_stage = json.loads((tmp_path / "cpu/en-continued/config.json").read_bytes())
    assert first_stage["training_record"]["parent"]["revision"] == configs["en"].weights_hash
    assert continued["en"].training_record["parent"] == {"revision": first_stage["weights_hash"]}
    assert continued["en"].training_record["recipe"]["lora_rank"] == 2
    assert continued["genre"].training_record["parent"]["revision"] == configs["genre"].weights_hash
    assert all(config.scores.keys() == configs[name].scores.keys() for name, config in continued.items())
