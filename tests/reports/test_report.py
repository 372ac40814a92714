"""`swaylens report` and `swaylens sample`, from a real model's findings."""

import csv
import json
import re
import shlex
import shutil

import pytest
from helpers import ROOT, write_rows

from swaylens.reports import build_report

NEWS_CSV = """Outlet;Date;Body
Post;13/01/2026;"The crooks met on monday.
The council voted for ""a disgraceful bridge""."
Post;03/02/2026;The crooks voted for money.
<b>Times</b>;04/02/2026;The council met on monday.
"""


@pytest.fixture
def findings_path(tagger, tmp_path, cli):
    (tmp_path / "news.csv").write_text(NEWS_CSV)
    arguments = ["--model", tagger, "--text-column", "Body", "-o", tmp_path / "findings.jsonl"]
    assert cli("predict", tmp_path / "news.csv", *arguments).status == 0
    return tmp_path / "findings.jsonl"


def test_csv_has_rates_with_and_without_quotations(findings_path, tmp_path, cli):
    assert cli("report", findings_path, "--by", "Outlet", "--by", "month", "-o", tmp_path / "rates.csv").status == 0
    lines = (tmp_path / "rates.csv").read_text("utf-8-sig").splitlines()
    assert (
        lines[0]
        .replace('"', "")
        .startswith(
            "group_by,group,technique,article_count,word_count,finding_count,findings_per_1000_words,ci_lower,ci_upper,"
            "unquoted_word_count,unquoted_finding_count,unquoted_findings_per_1000_words,"
        )
    )
    rows = {(row["group_by"], row["group"], row["technique"]): row for row in csv.DictReader(lines)}
    article_counts = {key[1]: int(row["article_count"]) for key, row in rows.items()}
    assert article_counts == {"all": 3, "<b>Times</b>": 1, "Post": 2, "2026-01": 1, "2026-02": 2}
    post = rows["Outlet", "Post", "all"]
    assert float(post["findings_per_1000_words"]) == pytest.approx(1000 * 3 / 17, abs=0.001)
    assert float(post["unquoted_findings_per_1000_words"]) == pytest.approx(1000 * 2 / 14, abs=0.001)
    assert rows["Outlet", "Post", "Loaded_Language"]["unquoted_finding_count"] == "0"


def test_page_has_rates_and_is_not_overwritten(findings_path, tmp_path, cli):
    assert cli("report", findings_path, "--by", "outlet", "-o", tmp_path / "rates.html").status == 0
    page = (tmp_path / "rates.html").read_text()
    assert "<b>176.5</b>" in page and "&lt;b&gt;Times" in page and "<b>Times" not in page
    assert cli("report", findings_path, "-o", tmp_path / "rates.html").fails_with("already in use")


def test_utf16_findings_without_quoted_or_columns_give_equal_rates(findings_path, tmp_path):
    unmarked_findings = re.sub(r', "quoted": \w+|"columns": \{.*?\}, ', "", findings_path.read_text())
    (tmp_path / "old.jsonl").write_text(unmarked_findings, encoding="utf-16", newline="\r\n")
    assert build_report(tmp_path / "old.jsonl").rows == build_report(findings_path).rows


def test_report_rejects_invalid_input(findings_path, tmp_path, cli):
    assert cli("report", findings_path, "--by", "paper").fails_with("'paper'", "--by", "outlet")
    assert cli("report", findings_path, "--cluster", "paper").fails_with("'paper'", "--cluster")
    assert cli("report", findings_path, "--where", "outlet").fails_with("COLUMN=VALUE")
    assert cli("report", findings_path, "--where", "outlet=Sun").fails_with("outlet=Sun", "Post")
    assert cli("report", findings_path, "--by", "outlet", "--reference", "Sun").fails_with("'Sun'", "Post")
    assert cli("report", findings_path, "--technique", "Sarcasm").fails_with("'Sarcasm'", "Loaded_Language")
    assert cli("report", findings_path, "-o", tmp_path / "rates.pdf").fails_with(".html, .csv or .xlsx")
    assert cli("report", tmp_path / "news.csv").fails_with("line 1", "not a prediction record")
    assert cli("report", write_rows(tmp_path / "empty.jsonl", [])).fails_with("no scored article")
    (tmp_path / ".findings.jsonl.progress").mkdir()
    assert cli("report", findings_path).fails_with("unfinished")


def test_sample_is_a_findings_file(findings_path, tmp_path, cli):
    assert cli("sample", findings_path, "--by", "outlet", "-n", "2", "-o", tmp_path / "sample.jsonl").status == 0
    records, sample = (
        list(map(json.loads, path.read_text().splitlines())) for path in (findings_path, tmp_path / "sample.jsonl")
    )
    assert len(sample) == 2 and all(record in records for record in sample)
    assert cli("sample", findings_path, "-o", tmp_path / "sample.jsonl").fails_with("already in use")


def test_measured_precision_is_shown_only_for_the_measured_revision_and_thresholds(findings_path, tagger):
    records = list(map(json.loads, findings_path.read_text().splitlines()))
    [entry] = json.loads((tagger / "config.json").read_text())["scores"].values()

    def get_precision(**changes):
        rows = build_report([record | changes for record in records]).rows
        return next(row["model_precision"] for row in rows if row["technique"] == "Loaded_Language")

    assert get_precision() == pytest.approx(entry["labels"]["Loaded_Language"]["precision"], abs=1e-5)
    assert get_precision(revision="other") is get_precision(model="no such/model") is None
    assert get_precision(threshold=0.99, thresholds={"Loaded_Language": 0.99}) is None


def test_genre_records_are_not_articles(findings_path, checkpoints, tmp_path, cli):
    genre_records = cli("predict", "--model", checkpoints("genre"), "--text", "The council met again today.").records
    report = build_report([findings_path, *genre_records])
    assert report.rows == build_report(findings_path).rows and "1 document that had a genre only" in report.method


def test_explain_writes_the_words_that_drive_each_technique(tagger, cli):
    texts = ["--text", "The crooks met on monday.", "--text", "The crooks voted for money."]
    rows = list(csv.reader(cli("explain", "--model", tagger, *texts, "--format", "words").out[1:].splitlines()))
    assert rows[0] == ["technique", "word", "total_value", "mean_value", "occurrence_count", "article_count"]
    assert rows[1][:2] + rows[1][4:] == ["Name_Calling-Labeling", "crooks", "2", "2"]
    assert cli("predict", *texts, "--format", "words").fails_with("invalid choice")


def test_documented_study_runs_as_written(tagger, tmp_path, monkeypatch, cli):
    """Only the model differs. The sample depends on the texts alone, so the study's labels are for its articles."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    manual = (ROOT / "docs/reports.md").read_text()
    for command in re.findall(r"^swaylens ((?:predict|sample|report) .*)", manual.replace("\\\n", ""), re.MULTILINE):
        model_flags = ["--model", tagger] if command.startswith("predict") else []
        assert (result := cli(*shlex.split(command), *model_flags)).status == 0, result.err
    sampled_ids, labelled_ids = (
        [json.loads(line)["id"] for line in (tmp_path / name).read_text().splitlines()]
        for name in ("sample.jsonl", "examples/study/validation.jsonl")
    )
    assert sampled_ids == labelled_ids
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], namespace := {})
    assert namespace["table"].query("technique == 'all'").corrected_rate.notna().all()
