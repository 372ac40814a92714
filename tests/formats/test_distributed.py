"""`BatchPredictor` against the command line, and on a local Ray cluster."""

import json
import sys
from datetime import date
from importlib.util import find_spec

import datasets
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import ARTICLE, run_command
from huggingface_hub import constants

from swaylens import SwaylensError
from swaylens.formats.distributed import BatchPredictor, _compute_worker_count, predict_parquet

ARTICLES = pa.table(
    {
        "ID": [0, 1, 2, 3, None, 5],
        "Body": [ARTICLE, None, "", "The crooks met… [+2400 chars]", None, "Money for clowns."],
        "title": ["Crooks!", "Empty", None, None, None, None],
        "outlet": ["A", "A", "B", "B", None, "B"],
        "date": [date(2024, 1, 2), None, None, None, None, None],
        "shares": [None, None, None, None, None, 7],
        "score": [0.5, None, None, float("nan"), None, None],
    }
)


@pytest.fixture
def predictor(tagger):
    return BatchPredictor(text_column="body", language="en", model=str(tagger))


def parse_records(table):
    return [json.loads(cell) for cell in table["record"].to_pylist() if cell]


def test_batches_give_the_records_table_and_report_of_the_command_line(predictor, tagger, tmp_path, cli):
    pq.write_table(ARTICLES, input_path := tmp_path / "articles.parquet")
    for name in ("out.jsonl", "out.parquet"):
        flags = ["--text-column", "body", "--language", "en", "--model", tagger]
        assert cli("predict", input_path, *flags, "-o", tmp_path / name).status == 1
    tables = [predictor(ARTICLES.slice(index, 1)) for index in range(len(ARTICLES))]
    table = pa.concat_tables(tables)  # It requires equal schemas.

    expected = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    expected[1]["error"] = 'row 1: "text" is missing or is not a string'
    assert parse_records(table) == expected
    assert table.drop(["record", "error"]) == pq.read_table(tmp_path / "out.parquet").drop(["error"])

    for name in ("findings/a", "findings/.interrupted"):
        (tmp_path / name).mkdir(parents=True)
        for index, part in enumerate(tables):
            pq.write_table(part, tmp_path / name / f"{index}.parquet")
    for name in ("out.jsonl", "findings"):
        assert cli("report", tmp_path / name, "--by", "outlet", "-o", tmp_path / f"{name}.csv").status == 0
    assert (tmp_path / "findings.csv").read_text() == (tmp_path / "out.jsonl.csv").read_text()
    assert cli("report", tmp_path / "findings").out == cli("report", tmp_path / "out.jsonl").out
    assert cli("report", tmp_path / "out.parquet").fails_with('out.parquet: no column "record"')
    (tmp_path / "empty").mkdir()
    assert cli("report", tmp_path / "empty").fails_with("no .parquet files")


def test_invalid_cell_affects_only_its_row_and_default_ids_ignore_the_batch(predictor):
    texts = pa.array([b"The crooks met.", b"\xff", b"The council met."]).view(pa.string())
    batch = pa.table({"body": texts, "record": ["a", "b", "c"]})
    first, invalid, last = parse_records(table := predictor(batch))
    assert "a cell has an invalid value" in invalid["error"]
    assert parse_records(predictor(batch.slice(2))) == [last]
    assert first["id"] != last["id"]
    assert table["input_record"][0].as_py() == "a"


def test_dataset_map_accepts_the_predictor(predictor):
    dataset = datasets.Dataset(ARTICLES).with_format("arrow")
    findings = dataset.map(predictor, batched=True, batch_size=2, remove_columns=dataset.column_names)
    assert findings[:].to_pylist() == predictor(ARTICLES).to_pylist()


def test_worker_count_leaves_a_cpu_for_reading_and_writing():
    assert [_compute_worker_count({"CPU": 3}, limit, 0) for limit in (None, 1, 3)] == [2, 1, 2]
    assert _compute_worker_count({"CPU": 16, "GPU": 2}, None, 0.5) == 4
    for cpu_count, gpus_per_worker in ((1, 0), (8, 1)):
        with pytest.raises(SwaylensError, match="no worker can start"):
            _compute_worker_count({"CPU": cpu_count}, None, gpus_per_worker)


@pytest.mark.skipif(not find_spec("ray"), reason="Ray has no build for Python 3.15")
def test_invalid_arguments_raise_before_any_work(tmp_path, monkeypatch):
    with pytest.raises(SwaylensError, match='no column "text"'):
        BatchPredictor()(ARTICLES)
    with pytest.raises(SwaylensError, match="batch_format"):
        BatchPredictor()({"text": [ARTICLE]})
    (tmp_path / "file").touch()
    with pytest.raises(SwaylensError, match="already in use"):
        predict_parquet(tmp_path / "file", tmp_path)
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(SwaylensError, match=r"swaylens\[ray\]"):
        predict_parquet(tmp_path / "file", tmp_path / "output")


RAY_SCRIPT = """
import os, signal, sys, tempfile
from pathlib import Path
import ray
from swaylens.formats import distributed

directory = Path(sys.argv[1])

class KilledPredictor(distributed.BatchPredictor):
    def __call__(self, batch):
        table = super().__call__(batch)
        assert os.environ["OMP_NUM_THREADS"] == "1" and not (directory / "findings").exists()
        if 12 in batch["id"].to_pylist() and not (directory / "killed").exists():
            (directory / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return table

distributed.BatchPredictor, distributed._TASK_ROW_COUNT, distributed._MIN_FILE_ROW_COUNT = KilledPredictor, 4, 20
with tempfile.TemporaryDirectory() as ray_directory:  # The path of a socket in pytest's directory would be too long.
    ray.init("local", num_cpus=3, include_dashboard=False, object_store_memory=2**27, _temp_dir=ray_directory)
    try:
        assert ray.util.get_node_ip_address() == "127.0.0.1"
        distributed.predict_parquet(directory / "articles", directory / "findings", language="en")
    finally:
        ray.shutdown()
"""


@pytest.mark.skipif(not find_spec("ray"), reason="Ray has no build for Python 3.15")
def test_ray_cluster_writes_each_record_once_and_in_order_despite_a_killed_worker(tmp_path):
    rows = [{"id": index, "text": None if index == 5 else f"{ARTICLE} Vote {index}."} for index in range(24)]
    (tmp_path / "articles").mkdir()
    for start in (0, 10, 20):
        pq.write_table(pa.Table.from_pylist(rows[start : start + 10]), tmp_path / f"articles/{start:02}.parquet")
    expected = parse_records(BatchPredictor(language="en")(pa.Table.from_pylist(rows)))
    # Without this file in the home directory, Ray queries cloud metadata addresses even if usage statistics are off.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    environment = {
        "HOME": str(tmp_path),
        "HF_HOME": constants.HF_HOME,
        "HF_HUB_OFFLINE": "1",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_DATA_PARQUET_FOOTER_NUM_ACTORS": "1",  # Each is a process that takes seconds to start.
        "RAY_worker_niceness": "0",  # By default, the workers would yield the CPU to other tests.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system, this selects the loopback address.
    }
    run_command([sys.executable, "-c", RAY_SCRIPT, tmp_path], env=environment)
    assert (tmp_path / "killed").exists()
    assert parse_records(pq.read_table(tmp_path / "findings")) == expected
