"""The int8 path, interrupted runs, full disks and several processes."""

import hashlib
import json
import subprocess
import sys
import time
from functools import partial

import numpy as np
import pytest
from helpers import (
    ARTICLE,
    EDGE_CASE_TEXTS,
    NEUTRAL_WORDS,
    ROOT,
    TINY_HYPERPARAMETERS,
    make_encoder,
    make_technique_rows,
    run_command,
    write_rows,
)
from huggingface_hub import cached_assets_path

import swaylens
from swaylens import SwaylensError
from swaylens.train.recipe import Recipe
from swaylens.train.training import train

PREDICT_COMMAND = [sys.executable, "-m", "swaylens.cli", "predict"]
TEXTS = [ARTICLE, " ".join(NEUTRAL_WORDS * 9), *EDGE_CASE_TEXTS]


def compute_scores(detector, texts):
    return np.array([paragraph.labels for _, scored in detector.score_documents(texts) for paragraph in scored])


@pytest.fixture(autouse=True)
def isolated_cache(tmp_path, monkeypatch, request):
    if "bundled" not in request.node.name:
        get_path = partial(cached_assets_path, assets_dir=tmp_path / "cache")
        monkeypatch.setattr("swaylens.loading.cache.cached_assets_path", get_path)


@pytest.fixture
def articles(tmp_path):
    rows = make_technique_rows(60, 4)
    rows[31] = {"id": "bad", "text": 5}
    return write_rows(tmp_path / "articles.jsonl", rows)


@pytest.mark.parametrize("system", ["tagger", "genre", "genre-shap"])
def test_int8_agrees_with_the_torch_code(system, checkpoints):
    int8_detector, fp32_detector = (
        swaylens.load(checkpoints(system), arithmetic=arithmetic) for arithmetic in ("int8", "fp32")
    )
    np.testing.assert_allclose(compute_scores(int8_detector, TEXTS), compute_scores(fp32_detector, TEXTS), atol=0.03)


def test_int8_supports_bert_and_rejects_cascade(corpus, checkpoints, tmp_path):
    train(
        Recipe(**TINY_HYPERPARAMETERS, encoder=str(make_encoder("bert", tmp_path / "bert")), train=[str(corpus)]),
        tmp_path / "run",
    )
    int8_detector, fp32_detector = (
        swaylens.load(tmp_path / "run", arithmetic=arithmetic) for arithmetic in ("int8", "fp32")
    )
    np.testing.assert_allclose(compute_scores(int8_detector, TEXTS), compute_scores(fp32_detector, TEXTS), atol=0.03)
    with pytest.raises(SwaylensError, match="int8 is for taggers"):
        swaylens.load(checkpoints("cascade"), arithmetic="int8")


def test_bundled_int8_matches_fp32_is_batch_invariant_and_imports_no_torch():
    text = (ROOT / "examples/harbour.txt").read_text()
    int8_detector = swaylens.load("en", device="cpu")
    assert int8_detector.arithmetic == "int8"
    assert (
        np.abs(
            compute_scores(int8_detector, [text]) - compute_scores(swaylens.load("en", arithmetic="fp32"), [text])
        ).max()
        < 0.1
    )
    assert int8_detector([*TEXTS, text])[-1]["paragraphs"] == int8_detector(text)["paragraphs"]
    code = "import sys, swaylens.cli.main as m; m.main(sys.argv[1:]); print(*sys.modules)"
    imported_modules = (
        run_command([sys.executable, "-c", code, "predict", "--device", "cpu", "--text", text]).splitlines()[-1].split()
    )
    assert not {"torch", "transformers"} & set(imported_modules)


def test_record_contains_text_hash_threshold_and_revision(tagger, checkpoints, cli, tmp_path):
    record = swaylens.load(tagger)(ARTICLE)
    assert record["text_sha256"] == hashlib.sha256(ARTICLE.encode()).hexdigest()
    assert record["threshold"] == json.loads((tagger / "config.json").read_text())["threshold"]
    cli("export", tagger, tmp_path / "copy")
    assert swaylens.load(tmp_path / "copy")("x")["revision"] == record["revision"]
    assert swaylens.load(checkpoints("plain"))("x")["revision"] not in (record["revision"], None)


def test_invalid_document_is_reported_and_the_run_continues(tagger, articles, cli):
    result = cli("predict", articles, "--model", tagger)
    assert (result.status, result.err) == (1, f'swaylens: {articles}, line 32: "text" is missing or is not a string\n')
    records = [json.loads(line) for line in result.out.splitlines()]
    assert [index for index, record in enumerate(records) if not record["paragraphs"]] == [31]
    assert len(records) == 60


def test_killed_bundled_run_resumes_without_missing_or_duplicate_records(tmp_path, cli):
    rows = [
        {"id": str(index), "language": "en", "text": "Crooks!" + " " * 130_000 + f"\nNumber {index}."}
        for index in range(40)
    ]
    source, output = write_rows(tmp_path / "in.jsonl", rows), tmp_path / "out.jsonl"
    process = subprocess.Popen([*PREDICT_COMMAND, source, "-o", output])
    while not (output.exists() and output.stat().st_size):
        assert process.poll() is None
        time.sleep(0.002)
    process.kill()
    process.wait()
    assert len(output.read_text().splitlines()) < 40
    with output.open("a") as file:
        file.write('{"id": "half a rec')
    assert cli("predict", source, "-o", output).status == 0
    assert output.read_text() == cli("predict", source).out
    assert {path.name for path in tmp_path.iterdir()} == {"in.jsonl", "out.jsonl"}


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
@pytest.mark.parametrize("name", ["out.jsonl", "out.csv"])
def test_full_disk_leaves_complete_records_and_only_the_same_run_resumes(
    name, tagger, checkpoints, articles, tmp_path, cli
):
    import resource

    output = tmp_path / name
    arguments = ["predict", articles, "--model", tagger, "-o", output]
    original_limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (9_000, original_limits[1]))
    try:
        disk_full_result = cli(*arguments)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, original_limits)
    assert disk_full_result.fails_with("cannot write", "repeat the command to resume")
    journal_path = output if name == "out.jsonl" else tmp_path / f".{name}.progress/0.jsonl"
    journal_content = journal_path.read_bytes()
    assert len([json.loads(line) for line in journal_content.splitlines()]) > 2

    # Journal format 1: a change to these keys or values makes stored runs unresumable.
    run_metadata = json.loads((tmp_path / f".{name}.progress/run.json").read_text())
    assert run_metadata.keys() == {"format version", "number of processes", "model", "input", "set of options"}
    assert run_metadata["set of options"] == [
        {
            "model": str(tagger),
            "explain": False,
            "technique": None,
            "threshold": None,
            "precision": None,
            "genre": False,
        },
        output.suffix.removeprefix("."),
        None,
        "auto",
    ]

    other_model_result = cli(*arguments, "--model", checkpoints("plain"))
    assert other_model_result.fails_with("cannot resume", "model was")
    assert len(other_model_result.err) < 800
    assert cli(*arguments, "--threshold", 0.9).fails_with("cannot resume", "set of options was")
    original_input = articles.read_text()
    articles.write_text(original_input.replace("the", "thy", 1))
    assert cli(*arguments).fails_with("cannot resume", "input changed")
    assert journal_path.read_bytes() == journal_content

    articles.write_text(original_input)
    journal_path.write_text("My own notes")
    assert cli(*arguments).fails_with("other than this run's records")
    assert journal_path.read_text() == "My own notes"
    journal_path.write_bytes(journal_content)
    assert cli(*arguments).fails_with("line 32")
    assert cli(*arguments[:-1], tmp_path / f"whole-{name}").status == 1
    assert output.read_bytes() == (tmp_path / f"whole-{name}").read_bytes()
    assert cli(*arguments).fails_with("already in use")


def test_two_bundled_processes_match_single_process_output(articles, tmp_path, cli):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc_per_node", "2", "--rdzv_backend", "c10d"]
    launcher += ["--rdzv_endpoint", "127.0.0.1:0", "--local_addr", "127.0.0.1"]
    arguments = [articles, "--device", "cpu"]
    result = subprocess.run(
        [*launcher, *PREDICT_COMMAND[1:], *arguments, "-o", tmp_path / "two.jsonl"], capture_output=True, check=False
    )
    assert result.returncode
    assert b"line 32" in result.stderr
    assert (tmp_path / "two.jsonl").read_text() == cli("predict", *arguments).out
