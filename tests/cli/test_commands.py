"""Inputs, outputs and errors of the commands."""

import csv
import gzip
import io
import json
import sys
import unicodedata

import pytest
from helpers import ARTICLE, run_command, write_rows

from swaylens.formats.writers.text import write_text

TEXT = "The café’s “crooks” voted for a new bridge.\n\nIt was a disgraceful décision."


def extract_findings(record, text):
    return [
        (
            finding["label"],
            finding["score"],
            [unicodedata.normalize("NFC", text[span["start"] : span["end"]]) for span in finding["spans"]],
        )
        for paragraph in record["paragraphs"]
        for finding in paragraph["techniques"]
    ]


def test_records_follow_input_order_across_input_types(tagger, tmp_path, cli, monkeypatch):
    (tmp_path / "directory/inner").mkdir(parents=True)
    for name in (
        "directory/b.TXT",
        "directory/inner/a.txt",
        "directory/._b.txt",
        "directory/picture.png",
        "directory/inner/a.labels.tsv",
        "single",
    ):
        (tmp_path / name).write_text("Crooks.")
    write_rows(
        tmp_path / "rows.jsonl", [{"id": "007", "title": "T", "language": "en-GB", "text": ARTICLE}, {"text": ""}]
    )
    (tmp_path / "rows.jsonl.gz").write_bytes(gzip.compress(b'{"id": 5, "text": "x"}'))
    (tmp_path / "rows.csv").write_text('Id;Text\n09;"One\nTwo"\n')
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b'{"id": "piped", "text": "x"}\n')))
    records = cli(
        "predict",
        "single",
        "directory",
        "-",
        "rows.jsonl",
        "rows.jsonl.gz",
        "rows.csv",
        "--text",
        "x",
        "--model",
        tagger,
    ).records
    assert [record["id"] for record in records] == [
        *("text", "single", "directory/b.TXT", "directory/inner/a.txt", "piped", "007", "rows.jsonl:2", "5", "09")
    ]
    assert (records[5]["title"], records[5]["language"], records[6]["paragraphs"]) == ("T", "en", [])
    assert all(
        ARTICLE[paragraph["start"] : paragraph["end"]] == paragraph["text"] for paragraph in records[5]["paragraphs"]
    )


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (TEXT.replace("\n", "\r\n"), "utf-8-sig"),
        (TEXT, "utf-16"),
        (TEXT, "cp1252"),
        (unicodedata.normalize("NFD", TEXT), "utf-8"),
    ],
)
def test_findings_are_independent_of_encoding_and_normalization(text, encoding, tagger, tmp_path, cli):
    (tmp_path / "saved.txt").write_bytes(text.encode(encoding))
    clean, saved = cli("predict", "--text", TEXT, tmp_path / "saved.txt", "--model", tagger, "--threshold", 0).records
    assert extract_findings(saved, text) == extract_findings(clean, TEXT)


def test_output_preserves_a_lone_surrogate(tagger, tmp_path, cli):
    [record] = cli("predict", write_rows(tmp_path / "a.jsonl", [{"text": "cut \ud83d"}]), "--model", tagger).records
    assert record["paragraphs"][0]["text"] == "cut \ud83d"


def test_text_output_names_findings_and_removes_escape_codes(tagger, cli):
    output = cli("explain", "--text", "The crooks voted \x1b[2J [bold]", "--model", tagger, "--format", "text").out
    assert "Name calling or labelling" in output
    assert "“crooks”" in output
    assert "crooks +" in output
    assert "[bold]" in output
    assert "\x1b" not in output


def test_a_terminal_gets_highlighted_spans(tagger, cli, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setenv("TERM", "xterm")
    terminal = Terminal()
    write_text(cli("predict", "--text", ARTICLE, "--model", tagger).records, terminal)
    assert "mcrooks\x1b[0m voted" in terminal.getvalue()


def test_csv_output_escapes_formulas(tagger, tmp_path, cli):
    rows = write_rows(tmp_path / "a.jsonl", [{"id": "@id", "text": "=1+1 the crooks voted\n-2 town"}])
    assert cli("predict", rows, "--model", tagger, "-o", tmp_path / "out.csv").status == 0
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [(row["id"], row["text"]) for row in csv.DictReader(file)]
    assert set(cells) == {("'@id", "'=1+1 the crooks voted"), ("'@id", "'-2 town")}


def test_errors_are_one_line_and_overwrite_nothing(tagger, corpus, encoder, tmp_path, cli):
    used_directory = tmp_path / "used"
    used_directory.mkdir()
    (used_directory / "mine.txt").write_text("existing content")
    invalid_span_path = write_rows(
        tmp_path / "span.jsonl", [{"text": "a", "spans": [{"label": "Doubt", "start": 5, "end": 6}]}]
    )
    model_arguments, output_arguments = ["--model", tagger], ["-o", tmp_path / "new"]
    cases = {
        "missing.txt: no such file": ["predict", "missing.txt", *model_arguments],
        "unknown label 'Nope'": ["explain", "--text", "x", "--technique", "Nope", *model_arguments, *output_arguments],
        "mine.txt is already in use": ["predict", "--text", "x", *model_arguments, "-o", used_directory / "mine.txt"],
        "used is already in use": ["export", tagger, used_directory],
        f"{used_directory} is already": ["train", "--train", corpus, "-o", used_directory],
        f"{used_directory} is already in": ["train", "--train", corpus, "-o", used_directory, "--resume"],
        "starts outside its text": ["train", "--train", invalid_span_path, *output_arguments],
        "reads 64 tokens at most": ["train", "--train", corpus, "--encoder", encoder, *output_arguments],
        "has 2 layers": ["train", "--train", corpus, "--encoder", encoder, "--layers", 3, *output_arguments],
        "no config.json": ["predict", "--text", "x", "--model", used_directory],
        "cannot use the device": ["predict", "--text", "x", *model_arguments, "--device", "abacus"],
        "between 0 and 1": ["predict", "--text", "x", "--threshold", 2],
        "must be a checkpoint": ["calibrate", corpus, "--model", "en"],
    }
    for expected_message, arguments in cases.items():
        assert cli(*arguments).fails_with(expected_message), expected_message
    assert [path.read_text() for path in used_directory.iterdir()] == ["existing content"]
    assert not list(tmp_path.glob("*new*"))


def test_evaluate_saves_scores_and_calibrate_drops_them(tagger, corpus, tmp_path, cli):
    checkpoint_copy = tmp_path / "copy"
    cli("export", tagger, checkpoint_copy)
    [scores] = cli("evaluate", corpus, "--model", checkpoint_copy, "--save-as", "mine").records
    assert json.loads((checkpoint_copy / "config.json").read_text())["scores"]["mine"] == scores
    assert "### mine" in (checkpoint_copy / "README.md").read_text()
    [joined_scores] = cli("evaluate", corpus, "--model", checkpoint_copy, "--join", 3).records
    assert joined_scores["paragraphs"] < scores["paragraphs"] / 2
    (checkpoint_copy / "README.md").write_text("My own card")
    assert cli("calibrate", corpus, "--model", checkpoint_copy).status == 0
    assert json.loads((checkpoint_copy / "config.json").read_text())["scores"].keys() == {"dev"}
    assert (checkpoint_copy / "README.md").read_text() == "My own card"


def test_help_imports_no_heavy_library():
    code = "import sys, swaylens.cli.main as m\ntry: m.main(['--help'])\nfinally: print(*sys.modules)"
    assert not {"torch", "transformers", "numpy", "gradio"} & set(run_command([sys.executable, "-c", code]).split())
