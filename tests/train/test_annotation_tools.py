"""Exports of Label Studio, doccano and pandas, and pre-annotations for the first two.

The exports are written here as label-studio-sdk's converter and doccano 1.8's formatters write them.
"""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ARTICLE, write_rows

import swaylens
from swaylens import SwaylensError
from swaylens.train.corpora import read_corpora, read_labelled

TEXT = "😡😡 Read this.\r\n\r\nA disgraceful scheme 🇵🇱 by utter\r\nclowns today."
PLAIN_TEXT = "The pool opens at six."
WORDS = {"Loaded_Language": "disgraceful", "Name_Calling-Labeling": "utter\r\nclowns"}
EXPECTED = [(TEXT, list(WORDS.items())), (PLAIN_TEXT, [])]


def locate_spans(*, is_utf16, merges_crlf):
    def measure(text):
        text = text.replace("\r\n", "\n") if merges_crlf else text
        return len(text.encode("utf-16-le")) // 2 if is_utf16 else len(text)

    prefixes = {label: TEXT[: TEXT.index(words)] for label, words in WORDS.items()}
    return [(measure(prefixes[label]), measure(prefixes[label] + words), label) for label, words in WORDS.items()]


def build_values(spans):
    return [{"start": s, "end": e, "text": WORDS[n].replace("\r\n", "\\n"), "labels": [n]} for s, e, n in spans]


def build_task(text, values, **annotation):
    return {"data": {"text": text}, "annotations": [{"result": [{"value": value} for value in values], **annotation}]}


def build_flat_rows(first_result, column="techniques"):
    metadata = {"annotator": 1, "lead_time": 2.5}
    return [
        {"text": TEXT, "id": 1, "outlet": "Daily", column: first_result, "annotation_id": 7, **metadata},
        {"text": PLAIN_TEXT, "id": 2, "annotation_id": 8, **metadata},
        {"text": "Nobody read this.", "id": 3, **dict.fromkeys(["annotation_id", *metadata])},
    ]


def write_json(path, value):
    path.write_text(json.dumps(value), encoding="utf-8")
    return path


def write_csv(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, sorted(rows[0]), quoting=csv.QUOTE_NONNUMERIC)
        writer.writeheader()
        writer.writerows({k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in r.items()} for r in rows)
    return path


def read_spans(path, **options):
    return [
        (document.text, [(label, document.text[start:end]) for label, start, end in document.annotations])
        for document in read_labelled([path], "train", **options)
    ]


@pytest.mark.parametrize("is_utf16", [False, True])
@pytest.mark.parametrize("merges_crlf", [False, True])
def test_every_export_gives_the_same_spans(is_utf16, merges_crlf, tmp_path):
    spans = locate_spans(is_utf16=is_utf16, merges_crlf=merges_crlf)
    values = build_values(spans)
    tasks = [
        build_task(TEXT, values),
        build_task(PLAIN_TEXT, []),
        build_task("Skipped.", [], was_cancelled=True),
        {"data": {"text": "Nobody read this."}, "annotations": [], "predictions": [{"result": [{"value": values[0]}]}]},
    ]
    entities = [{"id": 1, "label": label, "start_offset": start, "end_offset": end} for start, end, label in spans]
    paths = [
        write_json(tmp_path / "full.json", tasks),
        write_json(tmp_path / "min.json", build_flat_rows(values)),
        write_csv(tmp_path / "flat.csv", build_flat_rows(values)),
        write_rows(tmp_path / "doccano.jsonl", [{"text": TEXT, "label": spans}, {"text": PLAIN_TEXT, "label": []}]),
        write_rows(tmp_path / "r.jsonl", [{"text": TEXT, "entities": entities}, {"text": PLAIN_TEXT, "entities": []}]),
    ]
    for path in paths:
        assert read_spans(path) == EXPECTED, path.name
        assert all(document.has_spans for document in read_labelled([path], "train"))


def test_pandas_tables_give_the_same_spans(tmp_path):
    spans = [
        {"label": label, "start": np.int64(start), "end": float(end)}
        for start, end, label in locate_spans(is_utf16=False, merges_crlf=False)
    ]
    tables = {
        "nested": pd.DataFrame({"text": [TEXT, PLAIN_TEXT], "spans": [spans, []]}),
        "array": pd.DataFrame({"text": [TEXT, PLAIN_TEXT], "spans": [np.array(spans), np.array([], object)]}),
        "long": pd.DataFrame([*({"text": TEXT, **span} for span in spans), {"text": PLAIN_TEXT}]),
    }
    for name, table in tables.items():
        table.to_csv(tmp_path / f"{name}.csv")
        table.to_parquet(tmp_path / f"{name}.parquet")
        table.to_json(tmp_path / f"{name}.json")
        for extension in ("csv", "parquet", "json"):
            assert read_spans(tmp_path / f"{name}.{extension}") == EXPECTED, (name, extension)


@pytest.mark.parametrize(
    ("name", "negative_count"), [("doccano.jsonl", 1), ("label-studio.json", 0), ("pandas-spans.csv", 1)]
)
def test_saved_exports(name, negative_count):
    spans = [spans for _, spans in read_spans(Path(__file__).with_name("cases") / name)]
    assert spans == [[("Loaded_Language", "disgraceful")], *[[]] * negative_count]


def test_whole_text_choices(tmp_path):
    names = ["Doubt", "Mine"]
    doccano_rows = [{"text": TEXT, "label": names, "Comments": []}, {"text": PLAIN_TEXT, "label": [], "Comments": []}]
    tasks = [build_task(TEXT, [{"choices": names}]), build_task(PLAIN_TEXT, [{"choices": ["None"]}])]
    paths = [
        write_json(tmp_path / "full.json", tasks),
        write_json(tmp_path / "min.json", build_flat_rows({"choices": names})),
        write_csv(tmp_path / "flat.csv", build_flat_rows({"choices": names})),
        write_json(tmp_path / "doccano.json", doccano_rows),
        write_csv(tmp_path / "doccano.csv", [row | {"label": "#".join(row["label"])} for row in doccano_rows]),
    ]
    for path in paths:
        documents = read_labelled([path], "train", extra_labels=["Mine"])
        assert [document.get_paragraph_labels() for document in documents] == [[set(names)], [set()]], path.name
        assert not any(document.has_spans for document in documents)
    single_choice = write_csv(tmp_path / "single.csv", build_flat_rows("Mine"))
    assert [len(spans) for _, spans in read_spans(single_choice, extra_labels=["Mine"])] == [1, 0]
    with pytest.raises(SwaylensError, match="--new-labels"):
        read_spans(single_choice)
    genres = write_json(tmp_path / "genres.json", [build_task(TEXT, [{"choices": ["Satire"]}])])
    assert read_labelled([genres], "train", genre=True)[0].genre == "satire"


@pytest.mark.parametrize(
    ("row", "expected_message"),
    [
        (
            build_task("A vile scheme.", [{"start": 3, "end": 7, "text": "vile", "labels": ["Doubt"]}]),
            "line 1: a span quotes 'vile', but its offsets select 'ile '",
        ),
        ({"text": "😡😡 a b c d", "label": [[5, 6, "Doubt"]]}, 'do not show .* add "offset_unit"'),
        ({"text": "😡 A vile plan.", "spans": [{"label": "Doubt", "start": 5, "end": 9}]}, "seem shifted"),
        ({"data": {"text": "Text"}, "annotations": []}, "no task has a submitted annotation"),
    ],
)
def test_shifted_or_missing_annotations_are_refused(row, expected_message, tmp_path):
    with pytest.raises(SwaylensError, match=expected_message):
        read_spans(write_rows(tmp_path / "rows.jsonl", [row]))


def test_positions_in_an_article_are_not_spans(tmp_path):
    rows = [{"text": "Who are they?", "label": "Doubt", "start": 400, "end": 413}]
    assert read_spans(write_csv(tmp_path / "rows.csv", rows)) == [("Who are they?", [("Doubt", "Who are they?")])]


@pytest.mark.parametrize("output_format", ["label-studio", "doccano"])
def test_pre_annotations_come_back_unchanged(output_format, tagger, cli, tmp_path):
    texts = ["😡😡 " + ARTICLE.replace("\n", "\r\n"), "The council met."]
    rows = write_rows(tmp_path / "rows.jsonl", [{"text": text} for text in texts])
    path = tmp_path / ("tasks.json" if output_format == "label-studio" else "tasks.jsonl")
    assert cli("predict", rows, "--model", tagger, "--format", output_format, "-o", path).status == 0
    if output_format == "label-studio":
        tasks = json.loads(path.read_bytes())
        for value in (result["value"] for result in tasks[0]["predictions"][0]["result"]):
            units = tasks[0]["data"]["text"].encode("utf-16-le")[2 * value["start"] : 2 * value["end"]]
            assert units.decode("utf-16-le") == value["text"]
        write_json(path, [task | {"annotations": task["predictions"]} for task in tasks])
    expected = [
        sorted(
            (finding["label"], span["start"], span["end"])
            for paragraph in record["paragraphs"]
            for finding in paragraph["techniques"]
            for span in finding["spans"]
        )
        for record in swaylens.load(tagger)(texts)
    ]
    documents = read_labelled([path], "train")
    assert [sorted(document.annotations) for document in documents] == expected
    assert expected[0]
    assert [document.text.split() for document in documents] == [text.split() for text in texts]


def test_a_rejected_span_applies_to_its_sentence_only(tmp_path):
    row = {
        "text": "The crooks met. The clowns left.\nWho are they?",
        "spans": [],
        "rejected_spans": [{"label": "Name_Calling-Labeling", "start": 4, "end": 10}],
        "rejected_labels": [["Name_Calling-Labeling"], ["Doubt"]],
    }
    [document] = read_corpora([write_rows(tmp_path / "reviews.jsonl", [row])], "train")[0].documents
    known_labels = [document.get_known_labels(sentence) for sentence in document.sentences]
    assert known_labels == [{"Name_Calling-Labeling"}, set(), {"Doubt"}]
