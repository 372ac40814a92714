"""Teachers, counterfactuals and the fallacy corpora."""

from random import Random

import numpy as np
import pytest
from helpers import ARTICLE, CUES, TINY_HYPERPARAMETERS, make_encoder, make_technique_rows, write_rows

from swaylens import Document, SwaylensError, load_checkpoint
from swaylens.remote.decoding import SegmentScores
from swaylens.remote.encoding import Tokens
from swaylens.train.corpora import read_corpora
from swaylens.train.data import load_data
from swaylens.train.engine.counterfactuals import build_counterfactual_examples, find_entities
from swaylens.train.engine.distillation import _compute_mean_scores
from swaylens.train.engine.entities import build_counterfactual_sets
from swaylens.train.recipe import Recipe, load_recipe
from swaylens.train.training import train


@pytest.mark.parametrize("precision", ["fp32", "auto"])
def test_student_learns_label_from_soft_labels_only(tagger, tmp_path, precision):
    cue_subset = {label: cues for label, cues in CUES.items() if label != "Flag_Waving"}
    unlabelled = [{"text": row["text"]} for row in make_technique_rows(100, 8)]
    recipe = load_recipe(
        "tagger",
        **TINY_HYPERPARAMETERS | {"precision": precision, "epochs": 12},
        encoder=str(make_encoder("bert", tmp_path / "encoder")),  # Its tokens are not the teacher's.
        train=[str(write_rows(tmp_path / "labelled.jsonl", make_technique_rows(40, 7, cue_subset)))],
        unlabelled=[str(write_rows(tmp_path / "news.jsonl", unlabelled))],
        teachers=[str(tagger)],
    )
    student = train(recipe, tmp_path / "student")
    _, second, third = (paragraph["techniques"] for paragraph in student(ARTICLE)["paragraphs"])
    [finding] = third
    [span] = finding["spans"]
    assert finding["label"] == "Flag_Waving" and ARTICLE[span["start"] : span["end"]] in "our great nation"
    assert finding["unevaluated"] and ["unevaluated" in other for other in second] == [False, False]
    record = student(ARTICLE, precision=0.8)
    assert {finding["label"] for line in record["paragraphs"] for finding in line["techniques"]} == cue_subset.keys()
    names = [corpus["name"] for corpus in student.config.training_record["corpora"]]
    assert names == ["labelled.jsonl", "train.jsonl", "news.jsonl (model-labelled)"]


def test_soft_labels_ignore_unsupported_languages_and_labels(tagger):
    teacher = load_checkpoint(tagger)
    documents = [Document("The crooks met.", language=language) for language in ("pl", "en")]
    tokens = teacher.processor.tokenize([document.text for document in documents])
    polish, english = np.split(_compute_mean_scores([teacher], documents, tokens, [*teacher.config.labels, "Doubt"]), 2)
    assert (polish == -100).all() and (english[:, -1] == -100).all()
    assert english[0, :-1] == pytest.approx(teacher.score_segments([["The crooks met."]])[0].labels, abs=1e-3)


def test_soft_labels_align_across_tokenizers(tagger):
    text = "Money for our great nation and town."
    offsets = [(0, 5), (6, 9), (10, 12), (12, 13), (14, 19), (20, 26), (27, 30), (31, 36)]
    tokens = [Tokens([0] * len(offsets), offsets, [])]
    teacher = load_checkpoint(tagger)
    targets = _compute_mean_scores([teacher], [Document(text)], tokens, teacher.config.labels)
    assert (targets[1:].max(1) > 0.1).tolist() == [False, False, True, True, True, True, False, False]


def test_teachers_must_be_taggers(checkpoints, encoder, corpus, tmp_path):
    recipe = load_recipe(
        "tagger", **TINY_HYPERPARAMETERS, encoder=encoder, train=[str(corpus)], teachers=[str(checkpoints("genre"))]
    )
    with pytest.raises(SwaylensError, match="teachers must be taggers"):
        train(recipe, tmp_path / "student")


def test_counterfactuals_use_only_neutral_sentences(tagger):
    detector = load_checkpoint(tagger)
    detector.score_segments = lambda articles: [
        SegmentScores([0.9 * ("crooks" in x), 0.05, 0], [], []) for [x] in articles
    ]
    document = Document("Those crooks in Russia have lied again.  They said that China would attend.", language="en")
    examples = build_counterfactual_examples(detector, find_entities([document]), 200, Random(0))
    texts = {example.text for example in examples}
    assert len(texts) == 16 and {"They said that America would attend.", "They said that Merkel would attend."} <= texts
    [targets] = examples[0].soft_labels
    assert targets[0] == pytest.approx([0, 0.05, 0], abs=1e-3) and (targets[1:] == -100).all()


def test_swaps_without_entities_fail_before_training(encoder, corpus, tmp_path):
    with pytest.raises(SwaylensError, match="set swaps to 0"):
        train(
            load_recipe("tagger", **TINY_HYPERPARAMETERS, encoder=encoder, train=[str(corpus)], swaps=10),
            tmp_path / "run",
        )
    assert not (tmp_path / "run").exists()


def test_counterfactual_training_lowers_only_entity_scores(encoder, tmp_path):
    rows = make_technique_rows(60, 0, CUES | {"Flag_Waving": ("America",)})
    rows += [{**row, "text": row["text"].replace(".", " China.")} for row in make_technique_rows(30, 1, {})]
    hyperparameters = TINY_HYPERPARAMETERS | {
        "epochs": 16,
        "encoder": encoder,
        "train": [str(write_rows(tmp_path / "rows.jsonl", rows))],
    }
    scores = []
    for swaps in (0, 3000):
        detector = train(load_recipe("tagger", **hyperparameters, swaps=swaps), tmp_path / str(swaps))
        detector.config.reset_calibration_and_metrics()
        named, loaded = detector.score_segments(
            [["The council met on monday America."], ["The council met crooks on monday."]]
        )
        scores.append((max(named.labels), max(loaded.labels)))
    (named_before, loaded_before), (named_after, loaded_after) = scores
    assert named_after < named_before - 0.3 and loaded_after > 0.8 * loaded_before


@pytest.mark.parametrize("language", ["en", "fr", "de", "it", "pl", "ru", "es", "el", "ka"])
def test_counterfactual_sets_have_equal_size_in_all_languages(language):
    assert [[len(set(sentences)) for sentences in sets] for sets in build_counterfactual_sets(language).values()] == [
        [8] * 6
    ] * 4


def test_fallacies_train_but_are_never_dev_data(corpus, tmp_path):
    for name, content in {
        "reddit/slippery_slope_annotated.csv": 'parent,fallacy_exists,fallacy_highlighted\n"No.\n\nCats first.\nThen '
        'lions.",1,Cats first.Then lions.\nSee above.,1,other words\nFine.,0,\n',
        "argotario/arguments-de-2018.tsv": 'header\n0\t\t\t\t\tNo Fallacy\tRed Herring\t5\t"Schau, ein Vogel.\n',
        "fallacyes/FallacyES-spontaneous.csv": "label,text\nfalse dilemma,O esto o nada.\nad hominem,Tonto.\n",
    }.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(content, encoding="utf-8")
    documents = [document for subcorpus in read_corpora([tmp_path], "train") for document in subcorpus.documents]
    assert [[(label, d.text[start:end], d.has_spans) for label, start, end in d.annotations] for d in documents] == [
        [("Consequential_Oversimplification", "Cats first. Then lions.", True)],
        [("Consequential_Oversimplification", "See above.", False)],
        [],
        [("Red_Herring", '"Schau, ein Vogel.', False)],
        [("False_Dilemma-No_Choice", "O esto o nada.", False)],
        [],
    ]
    assert documents[2].known_labels == {"Consequential_Oversimplification"}
    data = load_data(Recipe(train=[str(corpus), str(tmp_path)]))
    assert (len(data.train), len(data.dev)) == (66, 12)
