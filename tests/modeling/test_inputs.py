"""The collections that a Python caller can pass."""

import shutil

import datasets
import pandas as pd
import pyarrow as pa
import pytest
from transformers import AutoModel, AutoTokenizer
from transformers.pipelines.pt_utils import KeyDataset

import swaylens
from swaylens.remote.pipeline import PersuasionPipeline

TEXTS = ["The crooks met.", "The council met."]


@pytest.fixture(scope="module", params=["detector", "suite", "pipeline"])
def predict(request, tagger):
    if request.param == "pipeline":
        return PersuasionPipeline(
            AutoModel.from_pretrained(tagger), AutoTokenizer.from_pretrained(tagger), device="cpu"
        )
    if request.param == "suite":
        return lambda inputs: swaylens.Suite()(inputs, model=str(tagger))
    return swaylens.load(tagger)


def test_tables_and_columns_give_one_record_a_row(predict):
    frame = pd.DataFrame({"text": TEXTS, "title": ["Town", None], "date": pd.to_datetime(["2026-01-02", None])})
    dataset = datasets.Dataset.from_dict({"text": TEXTS})
    for inputs in (
        frame,
        frame["text"],
        dataset,
        dataset["text"],
        KeyDataset(dataset, "text"),
        pa.table({"text": TEXTS}),
    ):
        assert [record["paragraphs"][0]["text"] for record in predict(inputs)] == TEXTS
    assert [record["columns"]["date"] for record in predict(frame)] == ["2026-01-02 00:00:00", None]
    assert predict(frame.iloc[0])["title"] == "Town"


def test_a_missing_text_gives_an_error_record_and_a_missing_column_an_error(predict):
    records = predict(pd.Series([None, TEXTS[0]]))
    assert ["error" in record for record in records] == [True, False]
    with pytest.raises(ValueError, match='no column "text"; its columns are body'):
        predict(pd.DataFrame({"body": TEXTS}))


def test_a_checkpoint_without_its_tokenizer_is_refused(tagger, tmp_path):
    checkpoint = shutil.copytree(tagger, tmp_path / "copy", ignore=shutil.ignore_patterns("tokenizer*"))
    (checkpoint / "tokenizer_config.json").write_text('{"tokenizer_class": "RobertaTokenizer"}')
    with pytest.raises(ValueError, match=r"no tokenizer\.json"):
        swaylens.load(checkpoint)
    with pytest.raises(ValueError, match=r"no tokenizer\.json"):
        PersuasionPipeline(AutoModel.from_pretrained(checkpoint), AutoTokenizer.from_pretrained(checkpoint))
