"""Output files: their formats, their claim on a path, and what a resumed run compares."""

import gzip
import io
import json
import signal
import subprocess
import sys
import time

import openpyxl
import pyarrow.parquet as pq
import pytest
from helpers import ARTICLE, write_rows

from swaylens import Suite
from swaylens.formats.journal import Journal

ROWS = [{"id": name, "title": "Crooks", "language": "en", "outlet": "Post", "text": ARTICLE} for name in "abc"]


@pytest.fixture
def predict(cli, tagger, tmp_path):
    input_path = write_rows(tmp_path / "in.jsonl", ROWS)
    return lambda *arguments: cli("predict", input_path, "--model", tagger, *arguments)


@pytest.fixture
def after_first_record(monkeypatch):
    """Register a callback that runs once, after the next run's first record has been written."""
    stream = Suite.stream

    def register_callback(callback):
        def stream_with_callback(self, *arguments, **options):
            monkeypatch.setattr(Suite, "stream", stream)
            records = stream(self, *arguments, **options)
            yield next(records)
            callback()
            yield from records

        monkeypatch.setattr(Suite, "stream", stream_with_callback)

    return register_callback


def raise_interrupt():
    raise KeyboardInterrupt


def list_names(directory):
    return sorted(path.name for path in directory.iterdir())


def test_extension_determines_the_content(predict, tmp_path):
    records = predict().records
    names = ["out.json", "out.jsonl.gz", "out.parquet", "out.xlsx"]
    assert [predict("-o", tmp_path / name).status for name in names] == [0] * 4
    assert json.loads((tmp_path / "out.json").read_bytes()) == records
    assert list(map(json.loads, gzip.decompress((tmp_path / "out.jsonl.gz").read_bytes()).splitlines())) == records
    parquet_rows = pq.read_table(tmp_path / "out.parquet").to_pylist()
    header, *excel_rows = openpyxl.load_workbook(tmp_path / "out.xlsx").active.values
    assert [dict(zip(header, row, strict=True)) for row in excel_rows] == parquet_rows
    assert {(row["id"], row["title"], row["outlet"]) for row in parquet_rows} == {
        (name, "Crooks", "Post") for name in "abc"
    }
    assert list_names(tmp_path) == ["in.jsonl", *names]


def test_unsupported_extension_is_refused_unless_the_format_is_explicit(predict, tmp_path):
    assert predict("-o", tmp_path / "out.ods").fails_with("cannot write .ods files", ".xlsx")
    assert predict("--format", "xlsx").fails_with("requires -o")
    assert list_names(tmp_path) == ["in.jsonl"]
    assert predict("--format", "jsonl", "-o", tmp_path / "out.json").status == 0
    assert (tmp_path / "out.json").read_text() == predict().out


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv"])
def test_corrected_command_can_use_the_same_output(name, cli, tagger, tmp_path):
    (tmp_path / "in.csv").write_text("id,body\n1,The crooks voted.\n")
    arguments = ["predict", tmp_path / "in.csv", "--model", tagger, "-o", tmp_path / name]
    assert cli(*arguments).fails_with("--text-column")
    assert list_names(tmp_path) == ["in.csv"]
    assert cli(*arguments, "--text-column", "body").status == 0
    assert "The crooks voted." in (tmp_path / name).read_text()


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"outlet": "Mail"}, "columns"),
        ({"title": "Clowns"}, "title"),
        ({"language": "de"}, "language"),
        ({"language": "NA"}, "language"),
    ],
)
def test_resumed_run_detects_changed_metadata(changes, field, cli, tagger, after_first_record, tmp_path, monkeypatch):
    rows = [row | {"language": "pl"} for row in ROWS]

    def predict_rows(input_rows):  # Standard input has no size to compare.
        content = "".join(json.dumps(row) + "\n" for row in input_rows).encode()
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
        return cli("predict", "--model", tagger, "-o", tmp_path / "out.jsonl")

    after_first_record(raise_interrupt)
    assert predict_rows(rows).status == 130
    assert predict_rows([rows[0] | changes, *rows[1:]]).fails_with("input changed at document 'a'", field)
    assert predict_rows(rows).status == 0
    assert len((tmp_path / "out.jsonl").read_text().splitlines()) == 3


def test_version_1_journal_resumes_despite_other_metadata(predict, after_first_record, tmp_path):
    output_path, metadata_path = tmp_path / "out.jsonl", tmp_path / ".out.jsonl.progress/run.json"
    after_first_record(raise_interrupt)
    predict("-o", output_path)
    metadata_path.write_text(json.dumps(json.loads(metadata_path.read_text()) | {"format version": 1}))
    output_path.write_text(json.dumps(json.loads(output_path.read_text()) | {"language": None}) + "\n")
    assert predict("-o", output_path).status == 0
    assert [json.loads(line)["language"] for line in output_path.read_text().splitlines()] == [None, "en", "en"]


def test_output_that_appeared_meanwhile_is_kept_and_the_run_resumes(predict, after_first_record, tmp_path):
    output_path = tmp_path / "out.csv"
    after_first_record(lambda: output_path.write_text("existing"))
    assert predict("-o", output_path).fails_with("already in use", "records are intact")
    assert output_path.read_text() == "existing"
    output_path.unlink()
    assert predict("-o", output_path).status == 0
    assert output_path.read_bytes().decode() == predict("--format", "csv").out


@pytest.mark.skipif(sys.platform == "win32", reason="an open file cannot be replaced")
def test_replaced_json_lines_output_is_kept_and_reported(predict, after_first_record, tmp_path):
    (tmp_path / "other").write_text("existing")
    after_first_record(lambda: (tmp_path / "other").replace(tmp_path / "out.jsonl"))
    assert predict("-o", tmp_path / "out.jsonl").fails_with("replaced while")
    assert (tmp_path / "out.jsonl").read_text() == "existing"
    assert list_names(tmp_path) == ["in.jsonl", "out.jsonl"]


def test_output_is_claimed_before_a_model_is_loaded(predict, tmp_path):
    with Journal(tmp_path / "out.csv", is_json_lines=False).claim_output():
        assert predict("-o", tmp_path / "out.csv", "--model", tmp_path).fails_with("another command is writing")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
@pytest.mark.parametrize("command", ["export", "train"])
def test_full_disk_is_a_one_line_error_and_leaves_no_files(command, cli, tagger, corpus, tmp_path):
    import resource

    arguments = (
        [tagger]
        if command == "export"
        else ["--start-from", tagger, "--train", corpus, "--epochs", 1, "--window", 48, "-o"]
    )
    original_limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, original_limits[1]))
    try:
        result = cli(command, *arguments, tmp_path / "output")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, original_limits)
    assert result.status == 1
    assert result.err.splitlines()[-1].startswith(f"swaylens: cannot write {tmp_path / 'output'}")
    assert list_names(tmp_path) == []


@pytest.mark.skipif(sys.platform == "win32", reason="SIGTERM cannot be handled")
def test_sigterm_leaves_no_temporary_files(tmp_path):
    command = [sys.executable, "-m", "swaylens.cli", "predict", "-o", tmp_path / "out.jsonl"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        while not (tmp_path / "out.jsonl").exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.terminate()
        assert process.wait(timeout=30) == 128 + signal.SIGTERM
    assert list_names(tmp_path) == []


@pytest.mark.skipif(sys.platform == "win32", reason="SIGTERM cannot be handled")
def test_sigterm_during_a_finalizer_still_terminates():
    code = """
import signal, time
from swaylens.cli.process import prepare_process
class Finalized:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)
prepare_process()
Finalized()
time.sleep(20)
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, check=False)
    assert (result.returncode, result.stderr) == (128 + signal.SIGTERM, b"")


def test_version_1_journal_of_other_bundled_weights_is_kept_and_scored_again(cli, after_first_record, tmp_path):
    output_path, metadata_path = tmp_path / "out.jsonl", tmp_path / ".out.jsonl.progress/run.json"
    arguments = "predict", write_rows(tmp_path / "in.jsonl", ROWS), "-o", output_path
    after_first_record(raise_interrupt)
    cli(*arguments)
    released_metadata = {"format version": 1, "model": [[], ["0" * 16] * 3]}
    metadata_path.write_text(json.dumps(json.loads(metadata_path.read_text()) | released_metadata))
    released_line = json.dumps(json.loads(output_path.read_text()) | {"revision": "released"}) + "\n"
    output_path.write_text(released_line)
    assert "starts over" in cli(*arguments).err
    records = [json.loads(line) for line in output_path.read_text().splitlines()]
    assert [record["id"] for record in records] == ["a", "b", "c"]
    assert len({record["revision"] for record in records}) == 1
    assert (tmp_path / "out.jsonl.0.2.0-0.jsonl").read_text() == released_line
