"""The readers, on small files in each corpus's layout."""

import gzip
import json

import pytest
from helpers import write_rows

from swaylens import SwaylensError
from swaylens.train.corpora import read_corpora, read_labelled
from swaylens.train.corpora.rows import to_row
from swaylens.train.pretraining import _read_documents
from swaylens.train.recipe import Recipe


def get_span_texts(document):
    return [(label, document.text[start:end]) for label, start, end in document.annotations]


def write_ptc(directory, article, text, *spans):
    directory.mkdir(parents=True, exist_ok=True)
    (directory / f"article{article}.txt").write_bytes(text.encode())
    lines = "".join(f"{article}\t{label}\t{start}\t{end}\n" for label, start, end in spans)
    (directory / f"article{article}.labels.tsv").write_text(lines)


def test_ptc_maps_names_clips_and_drops_articles_that_recur(tmp_path):
    write_ptc(
        tmp_path / "train", 1, "\ufeffThose crooks\r\nlie.", ("Name_Calling,Labeling", 7, 13), ("Bandwagon", 14, 99)
    )
    for split, article in (("train", 29), ("dev", 2), ("train", 3), ("test", 39)):
        write_ptc(tmp_path / split, article, "Twice.")
    [corpus] = read_corpora([tmp_path], "train")
    [document] = corpus.documents
    assert get_span_texts(document) == [("Name_Calling-Labeling", "crooks"), ("Appeal_to_Popularity", "lie.")]
    assert corpus.clipped_spans == 1
    assert len(document.known_labels) == 18


def test_ptc_2020_leaves_merged_techniques_unknown(tmp_path):
    (tmp_path / "train-articles").mkdir()
    (tmp_path / "train-articles/article1.txt").write_text("Those crooks lie.")
    (tmp_path / "train-labels").mkdir()
    (tmp_path / "train-labels/article1.task2-TC.labels").write_text(
        "1\tDoubt\t0\t5\n1\tWhataboutism,Straw_Men,Red_Herring\t6\t12\n"
    )
    [document] = read_labelled([tmp_path], "train")
    assert get_span_texts(document) == [("Doubt", "Those")]
    assert "Whataboutism" not in document.known_labels


@pytest.mark.parametrize(
    ("row", "error_message"),
    [
        ({"text": "abc", "labels": ["Dout"]}, "unknown label 'Dout'; did you mean Doubt"),
        ({"text": "abc", "spans": [{"label": "Doubt", "start": 3, "end": 5}]}, "starts outside its text"),
        ({"text": "abc", "spans": [{"label": "Doubt", "start": -1, "end": 2}]}, "starts outside its text"),
        ({"text": "abc", "spans": [{"label": "Doubt", "start": 2, "end": 2}]}, "does not end after"),
        ({"text": "abc", "spans": [{"label": "Doubt", "start": "a", "end": 2}]}, "whole numbers"),
        ({"text": "abc"}, 'needs "spans" or "labels"'),
        ({"labels": []}, '"text" is missing'),
        ({"text": "a\nb", "paragraph_labels": [[]]}, "1 lists for 2 paragraphs"),
    ],
)
def test_invalid_row_error_includes_line_number(row, error_message, tmp_path):
    path = write_rows(tmp_path / "rows.jsonl", [{"text": "Fine.", "labels": []}, row])
    with pytest.raises(SwaylensError, match=f"rows.jsonl, line 2: .*{error_message}"):
        read_labelled([path], "train")


def test_a_technique_is_known_if_any_split_uses_it(tmp_path):
    write_rows(tmp_path / "train.jsonl", [{"text": "a", "labels": ["Doubt"]}])
    write_rows(
        tmp_path / "test.jsonl",
        [{"text": "b\nc", "labels": ["slogans"]}, {"text": "d", "spans": [], "known_labels": ["Repetition"]}],
    )
    spanless, declared = read_labelled([tmp_path], "test")
    assert (spanless.text, spanless.has_spans, spanless.known_labels) == ("b c", False, {"Doubt", "Slogans"})
    assert (declared.has_spans, declared.known_labels) == (True, {"Repetition"})


def test_paragraph_labels_round_trip(tmp_path):
    row = {
        "id": "1",
        "language": "en",
        "text": "a\n\nb",
        "paragraph_labels": [[], ["Doubt"]],
        "known_labels": ["Doubt"],
    }
    assert [to_row(document) for document in read_labelled([write_rows(tmp_path / "a.jsonl", [row])], "train")] == [row]


def test_excel_csv_is_parsed(tmp_path):
    spans = '"[{""label"": ""Doubt"", ""start"": 0, ""end"": 4}]"'
    table = f"My labels;;;\r\n\r\nID;Text;Labels;Spans\r\n007;Café, déjà vu;;{spans}\r\n"
    table += ';;;\r\n8;"Two\nlines";loaded language, Slogans;\r\n'
    (tmp_path / "rows.CSV").write_bytes(table.encode("cp1252"))
    first, second = read_labelled([tmp_path / "rows.CSV"], "train")
    assert (first.id, get_span_texts(first)) == ("007", [("Doubt", "Café")])
    assert get_span_texts(second) == [("Loaded_Language", "Two lines"), ("Slogans", "Two lines")]


def test_slavic_pools_its_files_and_follows_the_splits(tmp_path):
    (tmp_path / "PL").mkdir()
    header = "filename,start,end,content,techniques\n"
    (tmp_path / "PL/train.csv").write_text(header + "a,10,14,Dwa.,\"['Doubt', 'Appeal_to_Pity']\"\nb,0,5,Inny.,[]\n")
    (tmp_path / "PL/test.csv").write_text(header + "a,2,6,Raz.,[]\n")
    (tmp_path / "splits.json").write_text(json.dumps({"pl": {"train": ["a"], "test": ["b"]}}))
    [document] = read_labelled([tmp_path], "train")
    assert (document.text, document.language, document.has_spans) == ("Raz.\nDwa.", "pl", False)
    assert document.get_paragraph_labels() == [set(), {"Doubt"}]


def test_armpro_joins_a_page_and_moves_its_spans(tmp_path):
    span = {"technique": "Doubt", "start": 4, "end": 7}
    rows = [
        {"page_id": "p", "paragraph_id": f"p_00{n}", "paragraph": text, "labels": labels}
        for n, text, labels in ((2, "two lie", [span]), (1, "one", []))
    ]
    write_rows(tmp_path / "ArMPro_span_dev_V2.jsonl", rows)
    (tmp_path / "splits.json").write_text(json.dumps({"dev": ["p"]}))
    [document] = read_labelled([tmp_path], "dev")
    assert (document.text, get_span_texts(document)) == ("one\ntwo lie", [("Doubt", "lie")])


def test_genre_splits_have_disjoint_outlets_and_no_boilerplate(tmp_path):
    def build_rows(prefix):
        return [
            {
                "id": f"{n % 10}",
                "outlet": f"outlet{n % 10}",
                "label": "satire",
                "language": "en",
                "title": f"A title with more than six words {n}",
                "text": f"A title with more than six words {n}\n{prefix}Story {n} has *NUMBER* words in it."
                "\nShare this story with all of your friends",
            }
            for n in range(30)
        ]

    for name, prefix in (
        ("golbeck", "NEW YORK — "),
        ("spanish", "México.- "),
        ("allsides", "Washington (CNN) "),
        ("core", ""),
    ):
        (tmp_path / name).mkdir()
        (tmp_path / name / "articles.jsonl.gz").write_bytes(
            gzip.compress("\n".join(map(json.dumps, build_rows(prefix))).encode())
        )
    splits = [read_labelled([tmp_path], split, genre=True) for split in ("train", "dev", "test")]
    assert [len({document.id for document in split}) for split in splits] == [7, 1, 2]
    assert sum(map(len, splits)) == 90  # CORE is not among them.
    pretraining_documents = _read_documents(Recipe(unlabelled=[str(tmp_path)]))
    assert {document.id for document in pretraining_documents} == {document.id for document in splits[0] + splits[1]}
    assert {document.text for split in splits for document in split} == {
        f"Story {n} has 0 words in it." for n in range(30)
    }
