"""The loop: resuming, processes, masking and fine-tuning."""

import json
import os
import subprocess
import sys
import time
from random import Random

import pytest
import torch
from helpers import (
    CUES,
    ROOT,
    TINY_HYPERPARAMETERS,
    format_flags,
    make_technique_rows,
    run_command,
    run_without_swaylens,
    write_rows,
)
from safetensors.torch import load_file

import swaylens
from swaylens import SwaylensError
from swaylens.findings import get_threshold
from swaylens.remote.documents import Annotation
from swaylens.remote.heads import IGNORE_INDEX
from swaylens.train.corpora import read_labelled
from swaylens.train.data import load_data
from swaylens.train.engine.batches import LabelledEpoch
from swaylens.train.engine.cpu_layers import CoarseDropout
from swaylens.train.engine.loop import compute_learning_rate
from swaylens.train.evaluation.calibration import calibrate
from swaylens.train.examples import LabelledExample
from swaylens.train.recipe import Recipe, list_recipes, load_recipe
from swaylens.train.training import train

SHORT_HYPERPARAMETERS = TINY_HYPERPARAMETERS | {"epochs": 2}


def load_weights(directory):
    return load_file(directory / "model.safetensors")


def read_config(directory):
    return json.loads((directory / "config.json").read_text())


def test_resumed_run_matches_uninterrupted_weights(encoder, corpus, tmp_path, cli):
    arguments = [
        "train",
        "--encoder",
        encoder,
        "--train",
        corpus,
        *format_flags(TINY_HYPERPARAMETERS | {"lora_rank": 4, "batch_size": 2, "epochs": 2}),
    ]
    assert cli(*arguments, "-o", tmp_path / "whole").status == 0

    killed = tmp_path / "killed"
    process = subprocess.Popen(
        [sys.executable, "-m", "swaylens.cli", *map(str, arguments), "-o", killed, "--save-seconds", "0"],
        env=os.environ | {"OMP_NUM_THREADS": "1"},  # As in this process: threads change the order of sums.
    )
    while not (killed / "training-state" / "tagger.safetensors").exists():
        assert process.poll() is None
        time.sleep(0.01)
    time.sleep(0.2)
    process.kill()
    process.wait()
    assert not (killed / "config.json").exists()

    assert cli(*arguments, "-o", killed).fails_with("unfinished run", "--resume")
    assert cli(*arguments, "-o", killed, "--resume", "--seed", 1).fails_with("seed was 0, now 1")
    assert "resuming after" in cli(*arguments, "-o", killed, "--resume").err
    torch.testing.assert_close(load_weights(killed), load_weights(tmp_path / "whole"), rtol=0, atol=0)
    assert not (killed / "training-state").exists()


def test_a_cascade_resumes_in_a_later_stage(encoder, corpus, tmp_path, monkeypatch):
    recipe = load_recipe("cascade", **SHORT_HYPERPARAMETERS, encoder=encoder, train=[str(corpus)])
    train(recipe, tmp_path / "whole")

    def interrupt(*_, **__):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("swaylens.train.systems.cascade.calibrate", interrupt)
        train(recipe, tmp_path / "broken")
    train(recipe, tmp_path / "broken", resume=True)
    torch.testing.assert_close(load_weights(tmp_path / "broken"), load_weights(tmp_path / "whole"), rtol=0, atol=0)
    assert read_config(tmp_path / "broken") == read_config(tmp_path / "whole")


def test_two_processes_match_gradient_accumulation(encoder, corpus, tmp_path):
    hyperparameters = SHORT_HYPERPARAMETERS | {"lora_rank": 4, "encoder": encoder}
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc_per_node", 2, "--rdzv_backend", "c10d"]
    run_command(
        [*launcher, "--rdzv_endpoint", "127.0.0.1:0", "--local_addr", "127.0.0.1", "-m", "swaylens.cli", "train"]  # noqa: RUF005
        + ["--train", corpus, *format_flags(hyperparameters), "-o", tmp_path / "two"],
        env={"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo", "CUDA_VISIBLE_DEVICES": ""},
    )
    train(Recipe(**hyperparameters, train=[str(corpus)], accumulation=2), tmp_path / "accumulated")
    train(Recipe(**hyperparameters, train=[str(corpus)]), tmp_path / "one")
    torch.testing.assert_close(
        load_weights(tmp_path / "two"), load_weights(tmp_path / "accumulated"), rtol=0, atol=1e-3
    )
    assert (
        load_weights(tmp_path / "two")["token_head.weight"] - load_weights(tmp_path / "one")["token_head.weight"]
    ).abs().max() > 1e-2


def test_the_best_epoch_on_dev_is_kept(encoder, corpus, tmp_path, monkeypatch):
    head_weights = []

    def score_dev(detector, **_):
        head_weights.append(detector.model.token_head.weight.clone())
        return [0.1, 0.9, 0.2][len(head_weights) - 1]

    monkeypatch.setattr("swaylens.train.systems.paragraphs.compute_best_micro_f1", score_dev)
    train(Recipe(**TINY_HYPERPARAMETERS | {"epochs": 3}, encoder=encoder, train=[str(corpus)]), tmp_path)
    assert read_config(tmp_path)["training_record"]["best_epoch"] == 2
    assert [load_weights(tmp_path)["token_head.weight"].equal(head) for head in head_weights] == [False, True, False]


def test_mixed_precision_trackers_and_refit(encoder, corpus, tmp_path):
    hyperparameters = SHORT_HYPERPARAMETERS | {"precision": "bf16", "trackers": ["tensorboard"], "refit": True}
    train(Recipe(**hyperparameters, encoder=encoder, train=[str(corpus)]), tmp_path)
    logged = b"".join(path.read_bytes() for path in (tmp_path / "logs").rglob("events.*"))
    assert b"tagger/dev_score" in logged
    assert b"refit/loss" in logged
    assert {weight.dtype for weight in load_weights(tmp_path).values()} == {torch.float32}
    assert read_config(tmp_path)["scores"] == {}  # Dev became training data.


def test_unknown_labels_have_no_gradient(tagger):
    detector = swaylens.load(tagger)
    spanned = LabelledExample(
        "The crooks met.",
        annotations=(Annotation("Loaded_Language", 4, 10),),
        known_labels=frozenset({"Loaded_Language"}),
    )
    spanless = LabelledExample("The town met.", known_labels=frozenset({"Flag_Waving"}), has_spans=False)
    [batch] = LabelledEpoch.plan([spanned, spanless], detector.processor, Recipe(window=48, join_rate=0), Random(0))
    assert detector.config.labels == ["Name_Calling-Labeling", "Flag_Waving", "Loaded_Language"]
    assert sorted(batch["labels"].tolist()) == [[IGNORE_INDEX, IGNORE_INDEX, 1], [IGNORE_INDEX, 0, IGNORE_INDEX]]
    assert (batch["token_targets"][..., :2] == IGNORE_INDEX).all()
    assert detector.tokenizer.decode(batch["input_ids"][batch["token_targets"][..., 2] == 1]) == " crooks"
    detector.model(**batch).loss.backward()
    assert detector.model.token_head.weight.grad.any(1).tolist() == [False, True, True]


def test_thresholds_are_per_language_with_english_fallback(encoder, corpus, tmp_path, cli):
    polish = write_rows(tmp_path / "pl.jsonl", make_technique_rows(20, 5, {"Doubt": ("river",)}, language="pl"))
    train(Recipe(**TINY_HYPERPARAMETERS, encoder=encoder, train=[str(corpus), str(polish)]), tmp_path / "run")
    assert read_config(tmp_path / "run")["language_thresholds"].keys() == {"en", "pl"}
    assert read_config(tmp_path / "run")["scores"].keys() == {"dev (en)", "dev (pl)"}

    thresholds = read_config(tmp_path / "run")["language_thresholds"]
    rows = write_rows(tmp_path / "rows.jsonl", [{"text": "Text", "language": code} for code in ("pl", "fr")])
    records = cli("predict", rows, "--model", tmp_path / "run").records
    assert [max(get_threshold(record, label) for label in CUES | {"Doubt": ()}) for record in records] == [
        thresholds["pl"],
        thresholds["en"],
    ]


def test_calibration_removes_genre_bias(checkpoints, genre_corpus):
    detector = swaylens.load(checkpoints("genre"))
    dev = read_labelled([genre_corpus], "train", genre=True)
    logits = torch.tensor([scores[0].labels for _, scores in detector.score_documents(dev)]).log()
    margin = (logits.amax(1) - logits[:, 0]).max() / detector.config.logit_scale
    with torch.no_grad():
        detector.model.head.bias[0] += margin + 0.5
    detector.config.reset_calibration_and_metrics()
    assert {record["genre"]["label"] for record in detector(dev)} == {"opinion"}
    calibrate(detector, dev)
    assert [record["genre"]["label"] for record in detector(dev)] == [document.genre for document in dev]
    assert detector.config.scores["dev"]["macro_f1"] == 1


def test_documents_that_are_in_dev_are_not_trained_on(corpus, tmp_path):
    both = write_rows(tmp_path / "both.jsonl", make_technique_rows(5, 0) + make_technique_rows(12, 1))
    assert len(load_data(Recipe(train=[str(both)], dev=[str(corpus)])).train) == 5


@pytest.mark.parametrize("system", ["tagger", "span-guided", "cascade"])
def test_fine_tuning_adds_a_label_and_keeps_the_old_heads(system, checkpoints, tmp_path, cli):
    rows = write_rows(
        tmp_path / "mine.jsonl", make_technique_rows(20, 3, {"Mine": ("river",), "Flag_Waving": CUES["Flag_Waving"]})
    )
    arguments = [
        "train",
        "--start-from",
        checkpoints(system),
        "--train",
        rows,
        "--window",
        48,
        "--epochs",
        1,
        "--learning-rate",
        1e-9,
    ]
    assert cli(*arguments, "-o", tmp_path / "no").fails_with("unknown label 'Mine'", "--new-labels")
    assert cli(*arguments, "--new-labels", "Mine", "--shap-examples", 2, "-o", tmp_path / "added").status == 0
    before, after = swaylens.load(checkpoints(system)), swaylens.load(tmp_path / "added")
    assert type(after.model) is type(before.model)
    assert after.config.labels == [*before.config.labels, "Mine"]
    for name, weight in before.model.state_dict().items():
        torch.testing.assert_close(after.model.state_dict()[name][: len(weight)], weight, rtol=0, atol=2e-3)
    assert after.config.scores["dev"]["labels"].keys() == {"Mine", "Flag_Waving"}
    assert len(after.config.training_record["corpora"]) == 2


def test_the_example_of_fine_tuning_with_swaylens(tagger, tmp_path, cli):
    data = ["--train", ROOT / "examples/reviews.csv", "--new-labels", "Scapegoating", "--replace-labels"]
    assert cli("train", "--start-from", tagger, *data, "--window", 48, "-o", tmp_path / "mine").status == 0
    assert swaylens.load(tmp_path / "mine").config.labels == ["Loaded_Language", "Scapegoating"]


def test_the_example_of_fine_tuning_with_the_stock_trainer(checkpoints, tmp_path):
    code = "import runpy\nfor pair in zip(sys.argv[3::2], sys.argv[4::2]):"
    code += "\n runpy.run_path(sys.argv[1])['main'](pair[0], sys.argv[2], pair[1])"
    systems = ("tagger", "plain", "span-guided", "cascade")
    pairs = [part for system in systems for part in (checkpoints(system), system)]
    run_without_swaylens(
        code, ROOT / "examples/finetune_with_trainer.py", ROOT / "examples/reviews.csv", *pairs, cwd=tmp_path
    )
    for system in systems:
        tuned = swaylens.load(tmp_path / system)
        assert tuned.config.labels == [*swaylens.load(checkpoints(system)).config.labels, "Scapegoating"]
        assert tuned.config.scores == {}
        assert (tmp_path / system / "pipeline.py").exists()


def test_recipes_are_checked_and_flags_override_them(tmp_path):
    assert all(load_recipe(name) for name in list_recipes())
    assert load_recipe("span-guided").select_encoder(["pl"]) == "dkleczek/bert-base-polish-uncased-v1"
    assert load_recipe("span-guided", encoder="mine").select_encoder(["pl"]) == "mine"
    assert "xlm-roberta" in load_recipe("tagger").select_encoder(["en", "pl"])
    for line, error_message in {
        "epoch = 3": "unknown recipe key 'epoch'",
        "accumulation = 0": "at least 1",
        "dropout = 2": "at most 1",
        'epochs = "3"': "type int",
        "[": "not valid TOML",
    }.items():
        (tmp_path / "mine.toml").write_text(line)
        with pytest.raises(SwaylensError, match=error_message):
            load_recipe(str(tmp_path / "mine.toml"))


def test_learning_rate_warms_up_and_decays():
    recipe = Recipe(learning_rate=1.0, warmup=0.2)
    assert [compute_learning_rate(recipe, fraction) for fraction in (0.1, 0.2, 0.6, 1)] == pytest.approx(
        [0.5, 1, 0.5, 0]
    )


def test_coarse_dropout_preserves_rate_and_mean():
    torch.manual_seed(0)
    dropped = CoarseDropout(0.1)(torch.ones(333, 333))
    assert (dropped == 0).float().mean() == pytest.approx(0.1, abs=0.005)
    assert dropped.mean() == pytest.approx(1, abs=0.005)
